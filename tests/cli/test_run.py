import sys

import pytest

import widemargin


@pytest.fixture(autouse=True)
def _restored(monkeypatch):
    monkeypatch.setattr(sys, "argv", list(sys.argv))
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    widemargin.unpatch_sklearn()


def test_a_module_runs_patched(cli, tmp_path):
    code = "import sys\nfrom sklearn.svm import SVR\nprint(SVR.__module__, *sys.argv[1:])"
    (tmp_path / "a_program.py").write_text(code)
    assert cli("run -m a_program -q 1").stdout == "widemargin.estimators.svr -q 1\n"


def test_failures(cli, tmp_path):
    (tmp_path / "failing.py").write_text("raise EOFError('its own')")
    result = cli.run("run failing.py")
    assert (result.exit_code, result.stderr.count("File ")) == (1, 1)
    assert "EOFError: its own" in result.stderr
    assert "No such file" in cli.error("run absent.py")
    assert "name of a module" in cli.error("run -m")
