import tomllib
from pathlib import Path

HERE = Path(__file__).parent


def test_each_reported_fault_names_tests_that_exist():
    reports = tomllib.loads((HERE / "user_reports.toml").read_text())
    assert [report for report, facts in reports.items() if not facts["tests"]] == []
    named = {tuple(test.split("::")) for facts in reports.values() for test in facts["tests"]}
    assert [(file, name) for file, name in named if f"\ndef {name}(" not in (HERE / file).read_text()] == []
