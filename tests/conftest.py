import logging
import os
import sys

import pytest

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already run on every core
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Runs `gazebeam` in a scratch folder, and returns its exit status, output and messages."""
    from gazebeam.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["gazebeam", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or 0, *capsys.readouterr()

    yield run
    logging.getLogger("gazebeam").handlers = []
