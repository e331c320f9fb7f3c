import csv
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest
import soundfile
from support import short_scene

import gazebeam
from gazebeam.scenes.files import write_scene

SCENE = """
[[scenes]]
name = "pair"
duration_s = 2
noise.azimuths_deg = [90, 180]
sweep.snr_db = [0, 6]
"""
STUDY = 'seeds = 2\nmetrics = ["si_sdr_db"]\nexamples = 1\nmethods = ["mvdr-gaze", "mvdr-fixed"]\n' + SCENE
MINE = """
import os, time

def front(audio, rate, gaze, array, gain=1):
    with open(os.path.join(os.path.dirname(__file__), "calls"), "a") as calls:
        calls.write("x")
    while os.path.getsize(calls.name) > 2 and os.path.exists(calls.name + ".block"):
        time.sleep(0.02)
    return gain * audio[:, array.references]
"""
WITH_MINE = 'seeds = 2\nmetrics = ["segsnr_db"]\nexamples = 0\nmethods = [{name = "front", file = "mine.py"}]\n' + SCENE


def evaluate(folder, study, out="out", **options):
    (folder / "study.toml").write_text(study, encoding="utf-8")
    gazebeam.evaluate(folder / "study.toml", folder / out, **options or {"jobs": 1})
    with (folder / out / "results.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def calls(folder):
    return len((folder / "calls").read_text()) if (folder / "calls").exists() else 0


def test_every_combination_is_scored_as_the_library_scores_it(tmp_path):
    arrays = '[[arrays]]\n[[arrays]]\nmics = ["left-front", "left-rear"]\n'
    methods = '["mvdr-gaze", {name = "mvdr-fixed", sweep.azimuth_deg = [0, 30]}]'
    rows = evaluate(tmp_path, STUDY.replace('["mvdr-gaze", "mvdr-fixed"]', methods) + arrays)
    assert len(rows) == 2 * 2 * 2 * 4
    wanted = {"scene.snr_db": "6", "trial": "2", "mics": "4", "method": "mvdr-fixed azimuth_deg=30"}
    (row,) = (row for row in rows if wanted.items() <= row.items())
    scene = gazebeam.simulate({"duration_s": 2, "noise": {"azimuths_deg": [90, 180]}, "snr_db": 6, "seed": 2})
    out = gazebeam.enhance(scene.mixture, 16_000, method="mvdr-fixed", settings={"azimuth_deg": 30})
    assert float(row["value"]) == pytest.approx(
        gazebeam.score(scene.target[16_000:], out[16_000:], 16_000, "si_sdr_db"), abs=1e-4
    )
    assert (row["head"], row["speech"]) == ("the built-in head", "the built-in synthetic voices")
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert (page.count("<audio"), page.count("<img"), "mvdr-gaze − noisy" in page, "://" in page) == (
        5,
        1,
        True,
        False,
    )


def test_one_core_all_cores_and_a_cluster_agree(tmp_path):
    distributed = pytest.importorskip("distributed")
    alone = evaluate(tmp_path, STUDY)
    assert evaluate(tmp_path, STUDY, "cores", jobs=2) == alone
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert evaluate(tmp_path, STUDY, "cluster", scheduler=cluster.scheduler_address) == alone


def test_a_killed_study_resumes_where_it_was(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "study.toml").write_text(WITH_MINE)
    (tmp_path / "calls.block").touch()
    with subprocess.Popen(
        [sys.executable, "-m", "gazebeam", "evaluate", "study.toml", "-o", "out", "--jobs", "1"], cwd=tmp_path
    ) as run:
        while calls(tmp_path) < 3 and run.poll() is None:
            time.sleep(0.02)
        os.kill(run.pid, signal.SIGKILL)
    with closing(sqlite3.connect(tmp_path / "out/finished.sqlite")) as store:
        assert store.execute("SELECT count(*) FROM finished").fetchone() == (4,)
    (tmp_path / "calls.block").unlink()
    resumed = evaluate(tmp_path, WITH_MINE)
    assert calls(tmp_path) == 5
    assert resumed == evaluate(tmp_path, WITH_MINE, "fresh")


def test_only_results_whose_inputs_changed_are_made_again(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    soundfile.write(tmp_path / "hum.wav", np.random.default_rng(0).uniform(-1, 1, 9000), 16_000)
    study = WITH_MINE + 'noise.kind = "recorded"\nnoise.file = "hum.wav"\n'
    first = evaluate(tmp_path, study)
    assert (evaluate(tmp_path, study), calls(tmp_path)) == (first, 4)
    evaluate(tmp_path, study.replace("[0, 6]", "[0, 3, 6]").replace('"pair"', '"renamed"'))
    assert calls(tmp_path) == 6
    soundfile.write(tmp_path / "hum.wav", np.random.default_rng(1).uniform(-1, 1, 9000), 16_000)
    second = evaluate(tmp_path, study)
    assert (second != first, calls(tmp_path)) == (True, 10)
    (tmp_path / "mine.py").write_text(MINE.replace("gain=1", "gain=0.5"))
    assert (evaluate(tmp_path, study) != second, calls(tmp_path)) == (True, 14)


def test_listeners_share_the_work_of_methods_without_gaze(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    study = "listeners = 3\n" + WITH_MINE.replace('"mine.py"}', '"mine.py", uses_gaze = false}, "mvdr-gaze"')
    rows = evaluate(tmp_path, study)
    assert (len(rows), calls(tmp_path)) == (36, 4)
    assert len({row["value"] for row in rows if row["method"] == "mvdr-gaze"}) > 4


def test_recordings_are_scored_against_a_reference_that_is_out_of_step(tmp_path):
    scene = short_scene()
    write_scene(tmp_path / "take", scene)
    soundfile.write(tmp_path / "early.wav", scene.target[300:], 16_000, "FLOAT")
    rows = evaluate(
        tmp_path,
        'metrics = ["si_sdr_db", "direction_error_deg"]\nmethods = ["mvdr-gaze"]\n[[recordings]]\n'
        'audio = "take/mixture.wav"\nreference = "early.wav"\ngaze = "take/gaze.csv"',
    )
    expected = gazebeam.score(scene.target, scene.mixture[:, [0, 2]], 16_000, "si_sdr_db")
    assert float(rows[0]["value"]) == pytest.approx(expected, abs=1e-3)
    out = gazebeam.enhance(scene.mixture, 16_000, gaze=scene.gaze, method="mvdr-gaze")
    assert float(rows[1]["value"]) == pytest.approx(gazebeam.score(scene.target, out, 16_000, "si_sdr_db"), abs=0.01)
    assert (rows[2]["value"], "needs a simulated scene" in rows[2]["note"]) == ("", True)


def test_users_text_stays_text(tmp_path):
    name = r"=<script>$\frac$</script>"
    rows = evaluate(
        tmp_path,
        f"title = '{name}'\n"
        + STUDY.replace('"pair"', f"'{name}'").replace('"mvdr-fixed"', f"{{name = 'mvdr-fixed', label = '{name}'}}"),
    )
    assert rows[0]["scene"] == f"'{name}"
    assert "<script" not in (tmp_path / "out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds", "seed", "unknown key 'seed'. Did you mean 'seeds'"),
        ("sweep.snr_db", "sweep.snr", r"scenes\[1\]: unknown key 'snr'"),
        ("sweep.snr_db", "sweep.talkers.3.azimuth_deg", "talkers.3.azimuth_deg names nothing"),
        ("[0, 6]", "[0, 600]", "snr_db: should be less than or equal to 120"),
        ("si_sdr_db", "sisdr", "Did you mean 'si_sdr_db'"),
        ('"mvdr-fixed"', '{name = "mvdr-ml", settings.window = 1}', r"methods\[2\]: unknown key 'window'"),
        ('"mvdr-fixed"', '"mvdr-gaze"', "second 'mvdr-gaze'"),
        ('"mvdr-fixed"', '{name = "bad", file = "mine.py"}', r"mine\.py, line 2: ZeroDivisionError"),
        ("seeds = 2", "seeds = 2000000", "over the limit"),
        ("seeds = 2", "seeds = ", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, old, new, message):
    (tmp_path / "mine.py").write_text("def bad(*_, **__):\n    return 1 / 0")
    with pytest.raises(gazebeam.InputError, match=message):
        evaluate(tmp_path, STUDY.replace(old, new))
