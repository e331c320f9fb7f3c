import logging
import os
import sys
from contextlib import ExitStack
from pathlib import Path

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


@pytest.fixture
def lock(monkeypatch):
    """A function that holds a file as another program does on Windows, and returns one that lets it go.

    Other systems have no such locks, so there the refusal is imitated.
    """
    held, replace = set(), Path.replace

    def refusing(source, target):
        if held & {source.resolve(), Path(target).resolve()}:
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    def hold(path):
        if sys.platform == "win32":
            return files.enter_context(path.open("rb")).close
        held.add(path.resolve())
        monkeypatch.setattr(Path, "replace", refusing)
        return lambda: held.discard(path.resolve())

    monkeypatch.setattr("gazebeam.files.drafts._PAUSES_S", [0])
    with ExitStack() as files:
        yield hold
