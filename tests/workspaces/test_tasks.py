import json
import select


def test_a_task_that_fails_or_overruns_says_so_and_leaves_nothing_running(install, model):
    qcode = install("pi")
    qcode.project()
    profile = qcode.offline_profile("pi", model)
    keeper = qcode.stand_in_tab("proj", profile)

    done = qcode.json("run", "proj", "hello")
    assert (done["status"], done["answer"], done["exit_status"]) == ("done", "heard", 0)
    assert [row["id"] for row in qcode.json("history", "list", "proj")] == [done["conversation"]]

    model.respond = lambda handler, request: handler.answer(400, {"error": {"message": "no \x1b[2Jway"}})
    failed = qcode("run", "proj", "--profile", profile, "hello", status=1)
    assert failed.stdout == "" and "way" in failed.stderr and "\x1b" not in failed.stderr

    model.respond = lambda handler, request: select.select([handler.connection], [], [], 60)
    late = json.loads(qcode("run", "proj", "hello", "--timeout", 3, "--json", status=1).stdout)
    assert (late["status"], late["exit_status"]) == ("timeout", None)
    assert not [line for line in keeper.processes() if line.split()[1] in ("pi", "node")]
    qcode("run", "proj", " ", status=2)
