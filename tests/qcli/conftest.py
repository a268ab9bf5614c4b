import pytest

from tests.support.qcli import Bench


@pytest.fixture
def bench(tmp_path, model, home, monkeypatch):
    for name in ("QCLI_ADDRESS", "QCLI_MODEL"):
        monkeypatch.delenv(name, raising=False)
    return Bench(tmp_path, model, home)
