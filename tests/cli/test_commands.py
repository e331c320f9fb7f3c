import csv
import json
import os
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from support import SIX, short_scene, write_sofa

import gazebeam
from gazebeam.methods.catalogue import METHODS
from gazebeam.scenes.files import simulate_into

ENHANCE = ("enhance", "mixture.wav", "-o", "out.wav")


@pytest.fixture
def scene(tmp_path):
    simulate_into(tmp_path, short_scene().settings)
    return short_scene()


def test_help_and_import_load_nothing_heavy():
    code = "import sys, gazebeam.cli; print(*{'numpy', 'numba', 'pydantic', 'scipy', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_enhance_streams_what_the_library_returns(command, scene, tmp_path):
    array = write_sofa(tmp_path / "head.sofa", gazebeam.built_in_array(SIX))
    options = (
        "--gaze",
        "gaze.csv",
        "--gaze-offset",
        0.25,
        "--gaze-bias-deg",
        3,
        "--array",
        array,
        "--trace",
        "trace.csv",
    )
    assert command(*ENHANCE, *options, "--method", "bayes-gaze-prior", "--set", "wiener=true", "--noise", "noise.wav")[
        :2
    ] == (0, "")
    expected = gazebeam.enhance(
        scene.mixture,
        16_000,
        gaze=gazebeam.read_gaze("gaze.csv").corrected(offset_s=0.25, bias_deg=3),
        array=gazebeam.read_array(array),
        method="bayes-gaze-prior",
        settings={"wiener": True},
        noise=scene.unwanted["noise"],
    )
    np.testing.assert_array_equal(soundfile.read("out.wav", dtype="float32")[0], expected)
    with (tmp_path / "trace.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert (len(rows), rows[200]["time_s"], rows[0]["gaze_deg"]) == (625, "1.6", "")
    assert sum(float(value) for key, value in rows[200].items() if key.startswith("p_")) == pytest.approx(1, abs=1e-3)
    assert float(rows[200][f"p_{float(rows[200]['azimuth_deg']):g}"]) > 0.3


def test_one_side_gives_one_channel(command, scene):
    soundfile.write("left.flac", scene.mixture[:, :2], 16_000)
    assert (
        command("enhance", "left.flac", "-o", "out.flac", "--mics", "left-front,left-rear", "--head-radius-m", 0.08)[0]
        == 0
    )
    assert (soundfile.info("out.flac").channels, soundfile.info("out.flac").frames) == (1, 80_000)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ("enhance", "late-nan.wav", "-o", "out.wav", "--trace", "t.csv"),
            "NaN or infinite sample at 4.500 s in channel 2",
        ),
        (("enhance", "target.wav", "-o", "out.wav"), "2 channels"),
        (("enhance", "gaze.csv", "-o", "out.wav"), "not audio"),
        (("enhance", "missing.wav", "-o", "out.wav"), "missing.wav does not exist"),
        (("enhance", "mixture.wav", "-o", "mixture.wav"), "also an input"),
        (("enhance", "mixture.wav", "-o", "link.wav"), "also an input"),
        (("enhance", "mixture.wav", "-o", "nowhere/out.wav"), "does not exist"),
        (("enhance", "mixture.wav", "-o", "out.txt"), "End its name in .wav"),
        ((*ENHANCE, "--gaze", "gaze.csv", "--trace", "gaze.csv"), "also an input"),
        ((*ENHANCE, "--method", "bayes-gaze-prior"), "needs gaze"),
        ((*ENHANCE, "--gaze", "gaze.csv", "--gaze-offset", "100"), "does not overlap"),
        ((*ENHANCE, "--gaze", "gaze.csv", "--fixation", "4"), "START:END"),
        ((*ENHANCE, "--noise", "target.wav"), "same microphones and rate"),
        ((*ENHANCE, "--set", "wiener"), "KEY=VALUE"),
        (("score", "target.wav", "mixture.wav"), "same channels and rate"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_no_file(command, scene, tmp_path, arguments, message):
    broken = scene.mixture.copy()
    broken[72_000, 1] = np.nan
    soundfile.write("late-nan.wav", broken, 16_000, "FLOAT")
    (tmp_path / "out.wav").write_text("earlier work")
    os.link("mixture.wav", "link.wav")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    status, output, error = command(*arguments)
    assert (status, output, error.count("Error")) == (2, "", 1)
    assert message in error
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize("delay", [0, 255, -4000])
def test_score_finds_and_removes_a_delay(command, scene, delay):
    noisy = scene.mixture[:, [0, 2]]
    soundfile.write("late.wav", np.pad(noisy, ((max(delay, 0), 0), (0, 0)))[max(-delay, 0) :], 16_000, "FLOAT")
    scores = json.loads(command("score", "target.wav", "late.wav", "--json")[1])
    assert scores["delay_s"] == delay / 16_000
    assert scores["estoi"] == pytest.approx(gazebeam.score(scene.target, noisy, 16_000), abs=0.01)
    assert "segsnr_db" in command("score", "target.wav", "late.wav")[1]


def test_methods_are_listed_with_their_settings(command):
    assert [line.split()[0] for line in command("methods")[1].splitlines()] == list(METHODS)
    assert "history_s" in command("methods", "bayes-gaze-prior")[1]


def test_demo_improves_its_scene(command, tmp_path):
    assert command("demo")[0] == 0
    scores = json.loads((tmp_path / "demo/scores.json").read_text())
    assert scores["enhanced"]["estoi"] > scores["noisy"]["estoi"] + 0.1
    assert {"noisy.wav", "enhanced.wav", "gaze.csv", "posterior.png"} <= {
        file.name for file in (tmp_path / "demo").iterdir()
    }


def test_simulate_writes_parts_that_add_up_and_settings_that_repeat_it(command, tmp_path):
    (tmp_path / "scene.toml").write_text(
        "duration_s = 2\nnoise.azimuths_deg = [90]\n[room]\n[[rivals]]\nazimuth_deg = 100"
    )
    assert command("simulate", "scene.toml", "-o", "a")[0] == command("simulate", "a/resolved.toml", "-o", "b")[0] == 0
    parts = ("talker-1", "talker-2", "reverberation", "rival-1", "noise", "microphone-noise")
    total = sum(soundfile.read(f"a/{part}.wav")[0] for part in parts)
    np.testing.assert_allclose(total, soundfile.read("b/mixture.wav")[0], atol=1e-6)
