"""The thesis's chapter 8: following a two-talker conversation with imperfect gaze."""

from pathlib import Path
from typing import Any

import numpy as np

from gazebeam.report.figures import add_figure
from gazebeam.report.labels import metric_label
from gazebeam.report.plots import metric_figures
from gazebeam.report.results import NOISY, Results, Score, difference, mean
from gazebeam.report.study import add_examples, opening
from gazebeam.scenes.render import watch, without_bias
from gazebeam.scenes.script import write_script
from gazebeam.scenes.settings import SceneSettings
from gazebeam.scenes.speech import Speech
from gazebeam.studies.reproductions.common import (
    FIGURE_KINDS,
    STUDY_FILES,
    SUBSTITUTES,
    Reproduction,
    comparable,
    write_summary,
)
from gazebeam.studies.runner import REPORT
from gazebeam.training.gaze_table import fit_gaze_table, looks_from_voices

_TABLES = "gaze-tables/listener-{listener}.npz"
_FITTING_SEEDS_FROM = 1001  # other trials than those that are scored
_METRICS = ("estoi", "segsnr_db")
_MICS = (2, 4, 6)
_TABLE_8_1 = {  # for each of _METRICS, then of _MICS
    "mvdr-ideal": ((0.468, 0.566, 0.623), (-9.466, -6.508, -4.324)),
    "bayes-audio-gaze": ((0.439, 0.462, 0.467), (-9.265, -6.894, -5.461)),
    "bayes-gaze-prior": ((0.446, 0.481, 0.481), (-9.256, -6.976, -5.408)),
    "bayes-uniform": ((0.424, 0.440, 0.449), (-9.248, -6.865, -5.534)),
    "mvdr-ml": ((0.413, 0.437, 0.448), (-9.688, -6.975, -5.600)),
    "mvdr-fixed": ((0.433, 0.413, 0.383), (-9.383, -7.505, -7.573)),
    NOISY: ((0.411, 0.408, 0.411), (-11.693, -11.704, -11.680)),
}
_TABLE_8_2 = [
    ["bayes-audio-gaze", "bayes-gaze-prior"],
    ["bayes-audio-gaze", "bayes-uniform"],
    ["bayes-gaze-prior", "bayes-uniform"],
]


def _scene(job: Reproduction) -> dict[str, Any]:
    return job.scene_keys() | {
        "duration_s": 10 if job.quick else 25,
        "talkers": [{"azimuth_deg": 15}, {"azimuth_deg": -15}],
        "noise": {"sector_deg": [-45, 45]},
        "listener": {"fixation_s": 4},
    }


def study(job: Reproduction) -> dict[str, Any]:
    fitted = {"bayes-audio-gaze": {"settings": {"gaze_table": _TABLES}}}
    return {
        "title": "Following a conversation (Thomsen 2022, chapter 8)",
        "note": f"{SUBSTITUTES} Scores are of the left-front output, after the noise-only second.",
        "seeds": 2 if job.quick else 10,
        "listeners": 2 if job.quick else 22,
        "metrics": list(_METRICS),
        "ears": "left",
        "compare": _TABLE_8_2,
        "methods": [{"name": name} | fitted.get(name, {}) for name in _TABLE_8_1 if name != NOISY],
        "scenes": [{"name": "conversation"} | _scene(job)],
        "arrays": job.thesis_arrays(),
    }


def reproduce(job: Reproduction) -> None:
    settings = study(job)
    tables = [_TABLES.format(listener=number) for number in range(1, settings["listeners"] + 1)]
    with job.filling([*STUDY_FILES, *tables], ["figure-8.1", "figure-8.2"]) as draft:
        _fit_tables(job, settings["seeds"], [draft / table for table in tables])
        _write(job.run(settings, draft), draft)


def _write(results: Results, folder: Path) -> None:
    scores = comparable(results.scores)
    counts = list(dict.fromkeys(mics for _, mics, _ in scores))
    header = ["", *(title for mics in counts for title in (f"{mics} microphones", "thesis"))]
    page = opening(results)
    for number, metric in enumerate(_METRICS, 1):
        page.heading(metric_label(metric))
        page.table("Table 8.1", header, (_row([method], metric, counts, scores) for method in _TABLE_8_1))
        page.table("Table 8.2", header, (_row(pair, metric, counts, scores) for pair in _TABLE_8_2))
        (figure,) = metric_figures([([score for score in results.scores if score.metric == metric], None)])
        add_figure(page, figure, f"Figure 8.{number}", folder / f"figure-8.{number}", FIGURE_KINDS)
    add_examples(page, results)
    page.write(folder / REPORT)
    write_summary(folder, ((*key, mean(own).value, _published(*key)) for key, own in scores.items()))


def _fit_tables(job: Reproduction, trials: int, tables: list[Path]) -> None:
    """A table for each listener (§7.4.2)."""
    scene = SceneSettings.parse(_scene(job), "--speech")
    speech = Speech.find(scene.speech)
    azimuth_deg = np.array([talker.azimuth_deg for talker in scene.talkers])
    scenes = [scene.model_copy(update={"seed": _FITTING_SEEDS_FROM + trial}) for trial in range(trials)]
    scripts = [write_script(one, speech) for one in scenes]
    for number, table in enumerate(tables, 1):
        looks = []
        for one, script in zip(scenes, scripts, strict=True):
            watched = one.model_copy(update={"listener": one.listener.model_copy(update={"number": number})})
            gaze = without_bias(watch(watched, script.turns)[0], watched)
            looks.append(looks_from_voices(gaze, script.voices.T, scene.rate, azimuth_deg))
        made = {"listener": f"simulated listener {number}", "trials": trials}
        fit_gaze_table(np.concatenate(looks)).write(table, made)


def _published(method: str, mics: int, metric: str) -> float | None:
    return _TABLE_8_1[method][_METRICS.index(metric)][_MICS.index(mics)] if mics in _MICS else None


def _row(
    methods: list[str], metric: str, counts: list[int], scores: dict[tuple[str, int, str], list[Score]]
) -> list[str]:
    """One method's means, or two methods' differences, each followed by the thesis's."""
    row = [" − ".join(methods)]
    for mics in counts:
        own = [scores[method, mics, metric] for method in methods]
        published = np.array([_published(method, mics, metric) for method in methods], float)
        if len(methods) == 1:
            ours, theirs = mean(*own), published[0]
        else:
            ours, theirs = difference(*own), published[0] - published[1]
        row += [str(ours), "" if np.isnan(theirs) else f"{theirs:.3f}"]
    return row
