import os

import numpy as np
import pytest
import soundfile

from gazebeam import InputError
from gazebeam.files.audio import audio_writer, read_audio, write_audio
from gazebeam.files.table_output import write_table

AUDIO = np.random.default_rng(0).uniform(-0.5, 0.5, (70_000, 2))


@pytest.mark.parametrize("kind", ["wav", "rf64", "w64", "aiff", "caf", "flac", "ogg", "au"])
def test_whole_files_are_read_and_truncated_ones_refused(tmp_path, kind):
    soundfile.write(path := tmp_path / f"a.{kind}", AUDIO, 16_000)
    assert read_audio(path)[0].shape == AUDIO.shape
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(InputError, match=r"truncated|damaged"):
        read_audio(path)


def test_a_wav_from_a_pipe_is_not_taken_for_truncated(tmp_path):
    soundfile.write(path := tmp_path / "a.wav", AUDIO, 16_000)
    data = bytearray(path.read_bytes())
    data[4:8] = data[40:44] = b"\xff" * 4
    path.write_bytes(data)
    np.testing.assert_allclose(read_audio(path)[0], AUDIO, atol=1e-4)


def test_loud_output_is_kept_in_wav_and_refused_in_flac(tmp_path):
    write_audio(tmp_path / "a.wav", 4 * AUDIO, 16_000)
    np.testing.assert_allclose(read_audio(tmp_path / "a.wav")[0], 4 * AUDIO, atol=1e-6)
    with pytest.raises(InputError, match="would clip"):
        write_audio(tmp_path / "a.flac", 4 * AUDIO, 16_000)
    assert [file.name for file in tmp_path.iterdir()] == ["a.wav"]


def test_an_interrupted_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "a.wav").write_text("old")

    def interrupted():
        with audio_writer(path, 16_000, 2, 10) as write:
            write(AUDIO)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_text_in_a_table_cannot_become_a_formula(tmp_path):
    write_table(tmp_path / "a.csv", ["name", "value"], [["=1+1", -2.5], ["b", np.nan]])
    assert (tmp_path / "a.csv").read_text() == "name,value\n'=1+1,-2.5\nb,\n"
