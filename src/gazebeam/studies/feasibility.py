"""The thesis's chapter 5 and appendix B: what perfect gaze could gain."""

from typing import Any

from gazebeam.report.plots import sweep_figure
from gazebeam.report.results import grouped, mean
from gazebeam.report.study import add_examples, add_tables, metric_label, opening
from gazebeam.studies.reproduction import SUBSTITUTES, Reproduction

_AZIMUTH = "talkers.1.azimuth_deg"
_SNRS_DB = [-10, 0, 10]
_CHAPTERS = {"babble": "5", "speech-shaped": "B"}
_FIRST_FIGURES = {"estoi": 2, "segsnr_db": 5}


def study(job: Reproduction) -> dict[str, Any]:
    sweep = {
        "noise.kind": ["babble"] if job.quick else list(_CHAPTERS),
        "snr_db": _SNRS_DB,
        _AZIMUTH: [-60, 0, 60] if job.quick else list(range(-90, 91, 15)),
    }
    scene: dict[str, Any] = {
        "name": "isotropic noise",
        "duration_s": 4 if job.quick else 6,
        "talkers": [{}],
        "listener": {"perfect": True},
    }
    return {
        "title": "Feasibility of gaze-steered beamforming (Thomsen 2022, chapter 5)",
        "note": f"{SUBSTITUTES} Gaze is perfect. Scores are of the left-front output, after the noise-only second.",
        "seeds": 2 if job.quick else 10,
        "metrics": list(_FIRST_FIGURES),
        "ears": "left",
        "compare": [["mvdr-ideal", "mvdr-gaze"], ["mvdr-gaze", "mvdr-ml"], ["mvdr-gaze", "mvdr-fixed"]],
        "methods": ["mvdr-ideal", "mvdr-gaze", "mvdr-ml", "mvdr-fixed"],
        "scenes": [scene | job.scene_keys() | {"sweep": sweep}],
        "arrays": job.thesis_arrays(),
    }


def reproduce(job: Reproduction) -> None:
    results = job.run(study(job))
    page = opening(results)
    parts = grouped(results.scores, lambda s: (s.condition.swept["noise.kind"], s.metric, s.condition.swept["snr_db"]))
    for noise, metric, snr_db in sorted(parts):
        scores, label = parts[noise, metric, snr_db], metric_label(metric)
        number = f"{_CHAPTERS[noise]}.{_FIRST_FIGURES[metric] + _SNRS_DB.index(snr_db)}"
        page.heading(f"Figure {number}: {label} in {noise} noise at {snr_db} dB SNR")
        figure = sweep_figure(scores, _AZIMUTH, label)
        for axes in figure.axes[-2:]:
            axes.set(xlabel="Talker's azimuth (°, positive to the left)", xticks=range(-90, 91, 30))
        job.write_picture(f"figure-{number}", page.figure(figure, "The tables average over these directions."))
        add_tables(page, scores, results.compare)
    add_examples(page, results)
    page.write(job.folder / "report.html")
    summary = grouped(results.scores, lambda score: (score.method, score.condition.mics, score.metric))
    job.write_summary((*key, mean(scores).value, None) for key, scores in summary.items())
