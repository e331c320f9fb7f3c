import numpy as np
import pytest

from gazebeam.gaze.table import GRID_DEG, GazeTable
from gazebeam.scenes.files import simulate_into
from gazebeam.scenes.settings import SceneSettings
from gazebeam.training.gaze_table import fit_gaze_table


def row(table, azimuth_deg):
    return table.gaze_given_talker[list(GRID_DEG).index(azimuth_deg)]


def looks(talker_deg, gaze_deg):
    return np.column_stack([np.full(100 * len(gaze_deg), talker_deg), np.tile(gaze_deg, 100)])


def test_talkers_at_15_degrees_give_the_thesiss_table():
    left, right = looks(15, [7.5, 7.5, 15, -15]), looks(-15, [-15, -15, -15, 0])
    table = fit_gaze_table(np.vstack([left, right]))
    a, b = row(table, 15), row(table, -15)
    assert list(a[[22, 25, 26]]) == [0.25, 0.5, 0.25]
    np.testing.assert_allclose(row(table, 7.5), 0.75 * np.roll(a, -1) + 0.25 * np.roll(b, 3))
    np.testing.assert_allclose(row(table, -7.5), 0.25 * np.roll(a, -3) + 0.75 * np.roll(b, 1))
    np.testing.assert_allclose(row(table, 30), np.roll(a, 2))
    np.testing.assert_allclose(row(table, -45), np.roll(b, -4))
    sector, deviation = np.abs(GRID_DEG) <= 45, (left[:, 1].std(ddof=1) + right[:, 1].std(ddof=1)) / 2
    bell = np.exp(-0.5 * (GRID_DEG / deviation) ** 2) * sector
    np.testing.assert_allclose(row(table, 0), bell / bell.sum())
    np.testing.assert_allclose(row(table, 90), sector / 13)


def test_other_positions_shift_their_nearest_rows():
    table = fit_gaze_table(np.vstack([looks(60, [52.5, 52.5]), looks(30, [30, 30])]))
    assert row(table, 45)[[29, 30]] == pytest.approx([0.5, 0.5])
    assert row(table, -60)[16] == 1


def test_command_fits_each_listener_and_enhance_takes_the_table(command, tmp_path):
    for name, offset_deg in (("a", 0), ("b", 15)):
        keys = {
            "noise": {"kind": "speech-shaped", "azimuths_deg": [180]},
            "listener": {"tracker_offset_deg": offset_deg},
        }
        simulate_into(tmp_path / name, SceneSettings.parse(keys, "The scene"))
    (tmp_path / "trials.csv").write_text(
        "listener,gaze,turns,voices,azimuths_deg\nA,a/gaze.csv,a/turns.csv,,\nB,b/gaze.csv,,b/voices.wav,30 -30\n"
    )
    for listener, peak_deg in (("A", 30), ("B", 45)):
        assert command("train", "gaze-table", "trials.csv", "-o", "t.npz", "--listener", listener)[0] == 0
        assert GRID_DEG[row(GazeTable.read(tmp_path / "t.npz"), 30).argmax()] == peak_deg
    enhance = ("enhance", "b/mixture.wav", "-o", "out.wav", "--gaze", "b/gaze.csv", "--method", "bayes-audio-gaze")
    assert command(*enhance, "--set", "gaze_table=t.npz")[0] == 0
    assert "2 trial(s)" in command("train", "gaze-table", "trials.csv", "-o", "t.npz")[1]
    status, _, message = command("train", "gaze-table", "trials.csv", "-o", "t.npz", "--listener", "C")
    assert (status, "no listener 'C'" in message) == (2, True)


def test_gaze_in_radians_is_warned_of(command, tmp_path):
    rows = "".join(f"{step / 50},{0.52 if step < 100 else -0.52}\n" for step in range(200))
    (tmp_path / "gaze.csv").write_text(f"time_s,azimuth_deg\n{rows}")
    (tmp_path / "turns.csv").write_text("talker,start_s,end_s,azimuth_deg\nA,0,2,30\nB,2,4,-30\n")
    (tmp_path / "trials.csv").write_text("gaze,turns\ngaze.csv,turns.csv\n")
    message = command("train", "gaze-table", "trials.csv", "-o", "t.npz")[2]
    assert "gaze.csv: No gaze angle exceeds 0.52, so the angles seem to be in radians" in message
