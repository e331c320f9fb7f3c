"""What release 0.1 stored still opens, and gives what it gave then.

That release made the files in 0.1/: `simulate scene.toml` wrote scene/ (without its sounds here), `train gaze-table`
and `train directionality --mixtures 2 --steps 50` the models, its SOFA writer a coarse array, and `evaluate` study/.
"""

import csv
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import gazebeam
from gazebeam.gaze.turns import read_turns
from gazebeam.studies.reproductions.common import STUDY_FILES, Reproduction
from gazebeam.studies.store import STUDY_COMMENT

STORED = Path(__file__).parent / "0.1"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED, tmp_path / "copy")


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_studys_folder_serves_and_its_scene_array_models_and_function_score_as_they_did(folder):
    with closing(sqlite3.connect(folder / "study/finished.sqlite")) as store, store:
        store.execute("UPDATE finished SET value = 99")  # that release could store a score under another's key
    gazebeam.evaluate(folder / "study.toml", folder / "study", jobs=1)
    for then, now in zip(rows(STORED / "study/results.csv"), rows(folder / "study/results.csv"), strict=True):
        assert list(now)[: len(then)] == list(then)
        assert float(now.pop("value")) == pytest.approx(float(then.pop("value")), abs=0.002)
        assert then.items() <= now.items()
    (folder / "study/report.html").write_text("edited since")
    with pytest.raises(gazebeam.InputError, match="has changed since"):
        gazebeam.evaluate(folder / "study.toml", folder / "study", jobs=1)


def test_resolved_settings_give_the_stored_gaze_and_turns():
    scene = gazebeam.simulate(STORED / "scene/resolved.toml")
    gaze = gazebeam.read_gaze(STORED / "scene/gaze.csv")
    for field in ("time_s", "azimuth_deg", "head_yaw_deg"):
        np.testing.assert_allclose(getattr(scene.gaze, field), getattr(gaze, field), atol=0.01)
    assert read_turns(STORED / "scene/turns.csv") == scene.turns


def test_a_reproductions_folder_serves_and_its_edited_study_is_kept(folder):
    study, edited = folder / "study", f"# {STUDY_COMMENT}\n\nseeds = 3\n"
    (study / "study.toml").write_text(edited)
    for name in ("summary.csv", "figure-8.1.png", "figure-mine.png"):
        (study / name).write_text("old")
    with Reproduction(study).filling(STUDY_FILES, ["figure-8.1"]) as draft:
        (draft / "study.toml").write_text("new")
    texts = {file.name: file.read_text() for pattern in ("*.toml", "*.png") for file in study.glob(pattern)}
    assert texts == {"study.toml": "new", "study-1.toml": edited, "figure-mine.png": "old"}
