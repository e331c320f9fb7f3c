"""The thesis's chapter 5 and appendix B: what perfect gaze could gain."""

from itertools import product
from typing import Any

from gazebeam.report.figures import add_figure
from gazebeam.report.labels import metric_label
from gazebeam.report.plots import metric_figures
from gazebeam.report.results import grouped, mean
from gazebeam.report.study import add_examples, add_pooled_tables, opening
from gazebeam.studies.reproductions.common import (
    FIGURE_KINDS,
    STUDY_FILES,
    SUBSTITUTES,
    Reproduction,
    comparable,
    write_summary,
)
from gazebeam.studies.runner import REPORT

_AZIMUTH = "talkers.1.azimuth_deg"
_SNRS_DB = [-10, 0, 10]
_CHAPTERS = {"babble": "5", "speech-shaped": "B"}
_FIRST_FIGURES = {"estoi": 2, "segsnr_db": 5}


def _noises(job: Reproduction) -> list[str]:
    return ["babble"] if job.quick else list(_CHAPTERS)


def _figure_number(noise: str, metric: str, snr_db: int) -> str:
    return f"{_CHAPTERS[noise]}.{_FIRST_FIGURES[metric] + _SNRS_DB.index(snr_db)}"


def study(job: Reproduction) -> dict[str, Any]:
    sweep = {
        "noise.kind": _noises(job),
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
    stems = (f"figure-{_figure_number(*part)}" for part in product(_noises(job), _FIRST_FIGURES, _SNRS_DB))
    with job.filling(STUDY_FILES, stems) as draft:
        results = job.run(study(job), draft)
        page = opening(results)
        parts = grouped(
            results.scores, lambda s: (s.condition.swept["noise.kind"], s.metric, s.condition.swept["snr_db"])
        )
        for noise, metric in product(_noises(job), _FIRST_FIGURES):
            figures = metric_figures([(parts[noise, metric, snr_db], _AZIMUTH) for snr_db in _SNRS_DB])
            for snr_db, figure in zip(_SNRS_DB, figures, strict=True):
                number = _figure_number(noise, metric, snr_db)
                page.heading(f"Figure {number}: {metric_label(metric)} in {noise} noise at {snr_db} dB SNR")
                caption = "The talker's azimuth is positive to the left."
                add_figure(page, figure, caption, draft / f"figure-{number}", FIGURE_KINDS)
                add_pooled_tables(page, parts[noise, metric, snr_db], results.compare)
        add_examples(page, results)
        page.write(draft / REPORT)
        write_summary(draft, ((*key, mean(scores).value, None) for key, scores in comparable(results.scores).items()))
