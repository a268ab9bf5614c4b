"""The relay, used from a container with no network, beside the same client asking the same server directly."""

import json
import re
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.measuring import installation, options
from tests.support.model_server import ModelServer

CLIENT = Path(__file__).with_name("relay_client.py").read_text()
EVENT = b"data: " + b"x" * 1016 + b"\n\n"
STREAMS, EVENTS, STALLED_EVENTS = 50, 2000, 500_000
MOST_ADDED_MS, MOST_GROWTH_MB = 5, 10


def respond(handler, request):
    handler.stream(EVENT for _ in range(request.body["events"]))


def resident_megabytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) / 256


class Client:
    def __init__(self, process, port):
        self._process, self._port = process, port

    def __call__(self, job, *arguments):
        print(json.dumps([job, self._port, *arguments]), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())


def main():
    chosen = options(__doc__, rounds=10)
    with installation(chosen.engine, "pi") as qcode, ModelServer() as model:
        model.respond = respond
        qcode.project()
        profile = qcode.offline_profile("pi", model)
        tab = qcode.new_tab("proj", profile)
        tab("wait")
        port = int(re.search(r"127.0.0.1:(\d+)", qcode.inside("cat ~/.pi/agent/models.json", profile=profile))[1])
        inside = qcode.start("exec", "proj", "--profile", profile, "--", "python3", "-c", CLIENT)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with inside, subprocess.Popen([sys.executable, "-c", CLIENT], **pipes) as outside:
            relayed, direct = Client(inside, port), Client(outside, model.server_port)

            def added(what):
                rounds = [[client("first_byte") for client in (relayed, direct)] for _ in range(chosen.rounds + 1)]
                ours, raw = map(statistics.median, zip(*rounds[1:], strict=True))
                print(f"{what:42} {ours:6.2f} ms   direct {raw:5.2f} ms   adds {ours - raw:5.2f} ms   goal 5 ms")
                return ours - raw <= MOST_ADDED_MS

            met = [added("first byte of a 100 KB request")]
            before = resident_megabytes(qcode.sidecar())
            relayed("stall", STALLED_EVENTS)
            met.append(added("the same beside a stalled 500 MB stream"))
            growth = resident_megabytes(qcode.sidecar()) - before
            print(f"{'sidecar beside the stalled stream':42} {before:6.1f} MB   grows {growth:.1f} MB")
            (sizes, ours), (_sizes, raw) = (client("many", STREAMS, EVENTS) for client in (relayed, direct))
            whole = sizes.count(EVENTS * len(EVENT))
            print(f"{f'{STREAMS} streams of 2 MB at once':42} {ours:6.2f} s    direct {raw:5.2f} s    {whole} whole")
            status, milliseconds = relayed("too_large")
            print(f"{'a body of 65 MB':42} {milliseconds:6.2f} ms   status {status}")
    sys.exit(not (all(met) and growth <= MOST_GROWTH_MB and whole == STREAMS and status == 413))


if __name__ == "__main__":
    main()
