import csv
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
from gazebeam.gaze.formats.plain import write_gaze
from gazebeam.hearing.settings import HearingSettings
from gazebeam.hearing.stage import HearingStage
from gazebeam.parallel import Workers
from gazebeam.scenes.files import simulate_into
from gazebeam.studies.messages import reworded
from gazebeam.studies.plan import Plan
from gazebeam.studies.runner import run_study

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


def scored(folder, study):
    """Without the report and its figures."""
    (folder / "study.toml").write_text(study, encoding="utf-8")
    return run_study(Plan(folder / "study.toml"), folder, Workers(1), lambda share: None).scores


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
    with (tmp_path / "out/summary-by-condition.csv").open(encoding="utf-8") as file:
        summaries = list(csv.DictReader(file))
    del wanted["trial"], wanted["mics"]
    (summary,) = (one for one in summaries if (wanted | {"array": "4 mics", "versus": ""}).items() <= one.items())
    trials = [float(row["value"]) for row in rows if (wanted | {"mics": "4"}).items() <= row.items()]
    assert (len(summaries), float(summary["mean"])) == (2 * 2 * (4 + 3), pytest.approx(np.mean(trials)))
    assert row["release"] == summary["release"] == gazebeam.__version__
    assert f"gazebeam {gazebeam.__version__}" in page
    assert ">SNR (dB)</text>" in (tmp_path / "out/figures/si_sdr_db-pair.svg").read_text(encoding="utf-8")
    assert (tmp_path / "out/figures/si_sdr_db-pair.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    "name", ["results.csv", "report.html", "summary-by-condition.csv", "figures/segsnr_db-pair.pdf"]
)
def test_a_users_own_file_stops_the_study_before_any_work(tmp_path, name):
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "figures").mkdir()
    (tmp_path / name).write_text("mine")
    with pytest.raises(gazebeam.InputError, match=f"{name} would be replaced"):
        evaluate(tmp_path, WITH_MINE, ".")
    assert ((tmp_path / name).read_text(), calls(tmp_path), list(tmp_path.glob("*.sqlite"))) == ("mine", 0, [])


def test_a_second_run_leaves_no_stale_figure_and_keeps_an_edited_table(tmp_path):
    study = 'seeds = 1\nmetrics = ["si_sdr_db"]\nexamples = 0\nmethods = ["bypass"]\n' + SCENE
    evaluate(tmp_path, study)
    evaluate(tmp_path, study.replace("pair", "other"))
    assert {file.stem for file in (tmp_path / "out/figures").iterdir()} == {"si_sdr_db-other"}
    (tmp_path / "out/results.csv").write_text("with my notes")
    with pytest.raises(gazebeam.InputError, match="has changed since"):
        evaluate(tmp_path, study)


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
        run.kill()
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
    first = scored(tmp_path, study)
    assert (scored(tmp_path, study), calls(tmp_path)) == (first, 4)
    scored(tmp_path, study.replace("[0, 6]", "[0, 3, 6]").replace('"pair"', '"renamed"'))
    assert calls(tmp_path) == 6
    soundfile.write(tmp_path / "hum.wav", np.random.default_rng(1).uniform(-1, 1, 9000), 16_000)
    second = scored(tmp_path, study)
    assert (second != first, calls(tmp_path)) == (True, 10)
    (tmp_path / "mine.py").write_text(MINE.replace("gain=1", "gain=0.5"))
    assert (scored(tmp_path, study) != second, calls(tmp_path)) == (True, 14)


def test_listeners_share_the_work_of_methods_without_gaze(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    study = "listeners = 3\n" + WITH_MINE.replace('"mine.py"}', '"mine.py", uses_gaze = false}, "mvdr-gaze"')
    rows = scored(tmp_path, study)
    assert (len(rows), calls(tmp_path)) == (36, 4)
    assert len({row.value for row in rows if row.method == "mvdr-gaze"}) > 4


def test_recordings_are_scored_against_a_reference_that_is_out_of_step(tmp_path):
    scene = short_scene()
    simulate_into(tmp_path / "take", scene.settings)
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
        ('"mvdr-gaze"', '{name = "mvdr-gaze", uses_gaze = false}', "needs gaze, so it cannot"),
        ('"mvdr-fixed"', '"mine.Name"', 'file = "mine.py"'),
        ("seeds = 2", "seeds = ", "not valid TOML"),
    ],
)
def test_a_mistake_in_the_file_is_named(tmp_path, old, new, message):
    (tmp_path / "mine.py").write_text("def bad(*_, **__):\n    return 1 / 0")
    with pytest.raises(gazebeam.InputError, match=message):
        evaluate(tmp_path, STUDY.replace(old, new))


STREAMING = """
import numpy as np
import gazebeam

# Passes 500 Hz while the eyes are to the left and 2 kHz otherwise, and the other tone 20 dB down.
class Follow:
    class Settings(gazebeam.Settings):
        gain: float = 1

    def __init__(self, setup, settings):
        self.bank = gazebeam.Filterbank.root_hann(setup.rate, 0.016)
        self.front = settings.gain * np.eye(4)[[0, 2], :, None]

    def process(self, frames):
        passed = (self.bank.frequencies_hz < 1000) == (frames.gaze_deg > 0)[:, None]
        return gazebeam.Estimate(self.front * np.where(passed, 1, 0.1)[:, None, None])

class Spectra(Follow):
    def process(self, frames):
        return gazebeam.Estimate(frames.spectra[:, [0, 2]])
"""
TWO_TONES = """
[[scenes]]
duration_s = 3
noise.kind = "none"
mic_noise_db = -80
attention.schedule = [[0, 1], [2, 2]]
listener.gaze = "gaze.csv"
talkers = [
    { azimuth_deg = 30, says = [{ file = "500.wav", start_s = 1 }] },
    { azimuth_deg = -30, says = [{ file = "2000.wav", start_s = 1 }], conversation = 2 },
]
"""


def test_a_users_class_is_measured_by_shadow_filtering(tmp_path):
    (tmp_path / "mine.py").write_text(STREAMING)
    for hz in (500, 2000):
        soundfile.write(tmp_path / f"{hz}.wav", 0.1 * np.sin(2 * np.pi * hz * np.arange(32_000) / 16_000), 16_000)
    looks = "".join(f"{time_s:.2f},{30 if time_s < 2.105 else -30}\n" for time_s in np.arange(0, 3.1, 0.01))
    (tmp_path / "gaze.csv").write_text(f"time_s,azimuth_deg\n{looks}")
    study = """
        seeds = 1
        examples = 0
        metrics = ["target_level_change_db", "snr_gain_db", "gain_over_talkers_db", "switch_time_s", "si_sdr_db"]
        methods = [
            "bypass",
            { name = "Follow", file = "mine.py", settings.gain = 0.8 },
            { name = "mine.Spectra", file = "mine.py" },
        ]
    """
    scores = {(score.method, score.metric): score for score in scored(tmp_path, study + TWO_TONES)}
    expected = {  # of bypass, of Follow, and a margin: a frame that straddles the switch costs up to 3 dB of the 20
        "target_level_change_db": (0, -1.94, 0.2),
        "snr_gain_db": (0, 18.5, 1.5),
        "gain_over_talker_1_db": (0, 18.5, 1.5),
        "gain_over_talker_2_db": (0, 18.5, 1.5),
        "switch_time_s": (1, 0.1, 0.021),
    }
    for metric, (bypassed, followed, margin) in expected.items():
        assert scores["bypass", metric].value == pytest.approx(bypassed, abs=1e-3)
        assert scores["Follow", metric].value == pytest.approx(followed, abs=margin)
        assert "returns its filters" in scores["mine.Spectra", metric].note
    assert scores["mine.Spectra", "si_sdr_db"].value == pytest.approx(scores["noisy", "si_sdr_db"].value, abs=0.01)


def recorded(folder, keys, methods='["bypass"]'):
    scene = short_scene()
    soundfile.write(folder / "mics.wav", scene.mixture, 16_000, "FLOAT")
    soundfile.write(folder / "clean.wav", scene.target, 16_000, "FLOAT")
    write_gaze(folder / "gaze.csv", scene.gaze)
    keys = {"name": "'take'", "audio": "'mics.wav'", "reference": "'clean.wav'", "gaze": "'gaze.csv'"} | keys
    lines = "".join(f"{key} = {value}\n" for key, value in keys.items() if value)
    return f'examples = 0\nmetrics = ["segsnr_db"]\nmethods = {methods}\n[[recordings]]\n{lines}'


def test_a_method_on_a_recording_is_scored_with_gaze_and_without(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def f(audio, rate, gaze, array):\n    return audio[:, ::2] * (0.5 if gaze else 1)"
    )
    methods = '[{name = "f", file = "mine.py"}, {name = "f", file = "mine.py", uses_gaze = false, label = "blind"}]'
    noisy, seeing, blind = (score.value for score in scored(tmp_path, recorded(tmp_path, {}, methods)))
    assert blind == noisy != seeing


def test_a_recording_passes_the_gate_and_the_report_lists_its_warnings(tmp_path, caplog):
    soundfile.write(tmp_path / "other.wav", short_scene().target[::-1], 16_000, "FLOAT")
    evaluate(tmp_path, recorded(tmp_path, {"reference": "'other.wav'"}))
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert 'role="alert">take and its reference: The two signals seem unrelated' in page
    assert "unrelated" in caplog.text
    swapped = {"mics": "'left-front,right-front,left-rear,right-rear'"}
    with pytest.raises(gazebeam.InputError, match=r"take: .*mics = .*checks = false") as raised:
        scored(tmp_path, recorded(tmp_path, swapped))
    assert "--" not in str(raised.value)
    assert scored(tmp_path, recorded(tmp_path, swapped | {"checks": "false"}))


def test_empty_scores_are_explained_with_a_studys_keys(tmp_path):
    rows = evaluate(tmp_path, recorded(tmp_path, {"gaze": None}, '["mvdr-gaze"]'))
    assert "Give it with the key gaze" in rows[1]["note"]
    assert "compared only on the scenes that all" in (tmp_path / "out/report.html").read_text("utf-8")
    assert "lead_in_s" in reworded("It starts with speech. Give the noise alone with --noise.", simulated=True)


AUDIOGRAM = "frequency_hz,left_db_hl,right_db_hl\n250,{0},{0}\n6000,{0},{0}\n"


def test_audiograms_put_the_output_and_the_target_through_the_hearing_stage(tmp_path, caplog):
    (tmp_path / "ears.csv").write_text(AUDIOGRAM.format(60))
    aids = 'audiograms = [{audiogram = "ears.csv", name = "soft", full_scale_db_spl = 60}, "ears.csv"]\n'
    soft, _, loud, _ = scored(tmp_path, aids.replace("60", "60, headroom_db = 40") + recorded(tmp_path, {}))
    scene = short_scene()
    settings = HearingSettings(audiogram=tmp_path / "ears.csv", full_scale_db_spl=60, headroom_db=40)
    clean, noisy = (
        HearingStage(16_000, ["left", "right"], settings).process(x) for x in (scene.target, scene.mixture[:, ::2])
    )
    assert soft.value == pytest.approx(gazebeam.score(clean, noisy, 16_000, "segsnr_db"))
    assert (soft.condition.audiogram, loud.condition.audiogram) == ("soft", "ears")
    assert [message[:26] for message in caplog.messages] == ["ears: The limiter lowered "]
    assert "--" not in caplog.text


def test_haspi_falls_with_the_hearing_loss_and_ignores_headroom(tmp_path):
    pytest.importorskip("clarity.evaluator", reason="the clarity extra is not installed")
    for name, loss_db in (("normal", 0), ("loss", 55)):
        (tmp_path / f"{name}.csv").write_text(AUDIOGRAM.format(loss_db))
    study = """
        seeds = 1
        examples = 0
        ears = "left"
        metrics = ["haspi"]
        methods = ["noisy"]
        scenes = [{ duration_s = 2.5, snr_db = 5, level_dbfs = -45 }]
        audiograms = [
            "normal.csv",
            { audiogram = "loss.csv", headroom_db = 20 },
            { audiogram = "loss.csv", headroom_db = 30, name = "more headroom" },
        ]
    """
    normal, loss, more_headroom = (score.value for score in scored(tmp_path, study))
    assert normal > loss == pytest.approx(more_headroom, abs=0.01)


def test_a_module_that_a_function_imports_as_it_runs_is_its_own_and_is_read_again_once_edited(tmp_path):
    for folder, gain in (("a", 1), ("b", 0.5)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "gains.py").write_text(f"GAIN = {gain}")
        (tmp_path / folder / "mine.py").write_text(
            "def f(audio, rate, gaze, array):\n    import gains\n    return gains.GAIN * audio[:, ::2]"
        )
    methods = '[{name = "f", file = "a/mine.py"}, {name = "f", file = "b/mine.py", label = "half"}]'
    study = recorded(tmp_path, {}, methods)
    noisy, whole, half = (score.value for score in scored(tmp_path, study))
    assert noisy == whole != half
    (tmp_path / "a/gains.py").write_text("GAIN = 0.500")
    assert [score.value for score in scored(tmp_path, study)] == [noisy, half, half]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_undefined_score_is_explained_also_when_the_study_resumes(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def f(audio, rate, gaze, array):\n    return audio[:, ::2].astype(float) * 1e300"
    )
    study = recorded(tmp_path, {}, '[{name = "f", file = "mine.py"}]').replace("segsnr_db", "si_sdr_db")
    for _ in range(2):
        _, score = scored(tmp_path, study)
        assert (score.empty, "undefined" in score.note) == (True, True)


def test_a_reference_that_does_not_fit_stops_the_study_before_any_work(tmp_path):
    (tmp_path / "study.toml").write_text(recorded(tmp_path, {"reference": "'mics.wav'"}))
    with pytest.raises(gazebeam.InputError, match=r"take: .*must have 2 channel"):
        Plan(tmp_path / "study.toml")


def test_a_swept_scene_cannot_share_its_name_with_a_group_of_recordings(tmp_path):
    (tmp_path / "take.wav").touch()
    (tmp_path / "study.toml").write_text(
        'methods = ["bypass"]\n[[scenes]]\nname = "cafe"\nsweep.snr_db = [0, 5]\n'
        '[[recordings]]\ngroup = "cafe"\naudio = "take.wav"\nreference = "take.wav"\n'
    )
    with pytest.raises(gazebeam.InputError, match="'cafe' names a swept scene and a group"):
        Plan(tmp_path / "study.toml")
