from tests.support import skills


def test_skills_are_named_in_the_prompt_and_read_within_their_folder(bench):
    assert bench.use("read_skill", skill="tidy") == "There is no tool read_skill."
    folder = skills.make(bench.home / "config/skills/tidy")
    (skills.make(folder.with_name("broken")) / "SKILL.md").write_text("no header")
    (folder / "link").symlink_to(bench.key_file)
    assert "Do it." in bench.use("read_skill", skill="tidy")
    system = str(bench.model.requests[-1].body["system"])
    assert "- tidy: About tidy." in system and "broken" not in system and "Do it." not in system
    assert "echo ran" in bench.use("read_skill", skill="tidy", path="scripts/run")
    for path in ("link", "../broken/SKILL.md"):
        assert "outside the folder" in bench.use("read_skill", skill="tidy", path=path)
    assert bench.use("read_skill", skill="..") == "There is no skill ..."
