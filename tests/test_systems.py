"""What differs on Windows and macOS, through the command."""

import io
import os
from pathlib import Path

import numpy as np
import pytest
import soundfile
from typer.main import get_command

from gazebeam.cli import app
from gazebeam.live.keyboard import has_keyboard
from gazebeam.methods.catalogue import METHODS
from gazebeam.recordings import enhance
from gazebeam.scenes.speech import audio_files

BYPASS = ("--method", "bypass")
FOREIGN = "Łódź 話"  # in none of the code pages


@pytest.fixture
def recording(command):
    soundfile.write("in.wav", np.random.default_rng(0).normal(0, 0.01, (4000, 4)), 16_000, "FLOAT")


@pytest.fixture
def lock_during_the_work(lock, monkeypatch):
    def arrange(path):
        facts = enhance.require_gaze
        monkeypatch.setattr(enhance, "require_gaze", lambda *given: (lock(Path(path)), facts(*given)))

    return arrange


def commands(group, words=()):
    yield words
    for name, member in getattr(group, "commands", {}).items():
        yield from commands(member, (*words, name))


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_nothing_that_is_printed_depends_on_the_encoding(command, recording, monkeypatch, encoding):
    Path("in.wav").rename(f"{FOREIGN}.wav")
    Path("list.csv").write_text(f"audio,checks\n{FOREIGN}.wav,false\n", encoding="utf-8")
    lines = [(*words, "--help") for words in commands(get_command(app))] + [("methods", name) for name in METHODS]
    lines += [("inspect", f"{FOREIGN}.wav"), ("batch", "list.csv", "-o", FOREIGN, *BYPASS)]
    for line in lines:
        monkeypatch.setattr("sys.stdout", output := io.TextIOWrapper(io.BytesIO(), encoding, write_through=True))
        assert command(*line)[0] == 0, line
        assert output.buffer.getvalue(), line
    assert rb"\u8a71" in output.buffer.getvalue()
    assert f"{FOREIGN}.wav" in Path(FOREIGN, "batch.csv").read_text(encoding="utf-8")


def test_enhance_keeps_all_its_files_if_one_gets_locked(command, recording, lock_during_the_work):
    Path("out.wav").write_text("being played")
    lock_during_the_work("out.wav")
    parts = ("--shadow", "in.wav", "--shadow-output", "part.wav")
    status, _, message = command("enhance", "in.wav", "-o", "out.wav", *parts, "--no-checks", *BYPASS)
    assert (status, "the new file is out-new-1.wav" in message) == (2, True)
    assert Path("out.wav").read_text() == "being played"
    assert soundfile.info("out-new-1.wav").frames == soundfile.info("part.wav").frames == 4000


def test_a_batch_goes_on_past_a_file_that_gets_locked(command, recording, lock_during_the_work):
    Path("list.csv").write_text("audio,output,checks\nin.wav,a.wav,false\nin.wav,b.wav,false\n")
    batch = ("batch", "list.csv", "-o", "done", "--jobs", 1, *BYPASS)
    assert command(*batch)[0] == 0
    Path("done/b.wav").unlink()
    lock_during_the_work("done/a.wav")
    status, _, message = command(*batch)
    assert (status, "1 of 2 recordings failed" in message, "a-new-1.wav" in message) == (2, True, True)
    assert soundfile.info("done/a-new-1.wav").frames == soundfile.info("done/b.wav").frames == 4000


def test_speech_files_come_in_one_order_everywhere(tmp_path):
    for name in ("ann.wav", "Zoe.wav"):
        (tmp_path / name).touch()
    assert [file.name for file in audio_files(tmp_path)] == ["Zoe.wav", "ann.wav"]


def test_a_session_whose_input_is_the_null_device_takes_no_keys(monkeypatch):
    with Path(os.devnull).open(encoding="utf-8") as nothing:
        monkeypatch.setattr("sys.stdin", nothing)
        assert not has_keyboard()
