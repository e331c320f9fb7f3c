"""The results of the directionality paper's experiment, as its Table 1 and Figure 1."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from gazebeam.report.figures import add_figure
from gazebeam.report.page import Page
from gazebeam.report.results import NOISY, Condition, Mean, Score, mean
from gazebeam.report.style import WIDTH_IN, add_grid, add_legend, series_style
from gazebeam.studies.reproductions.common import FIGURE_KINDS, SummaryRow
from gazebeam.studies.reproductions.post_filters import BETAS
from gazebeam.types import Real

FIGURE = "figure-1"
AZIMUTHS_DEG = (0, 45, 90, 135, 180)
TABLE_1 = {  # at each azimuth, then their mean
    "wiener-coh": (4.7, 5.0, 5.1, 4.8, 4.9, 4.9),
    "wiener-diff": (4.2, 5.1, 3.2, 3.6, 3.4, 3.9),
    "wiener-imd": (4.2, 5.0, 4.4, 4.6, 3.7, 4.4),
    "wiener-dir": (4.9, 5.4, 5.1, 4.9, 4.6, 5.0),
    "wiener-ste": (4.4, 4.0, 4.1, 3.9, 4.2, 4.1),
    "pmwf-dir-doa": (3.0, 2.8, 3.1, 3.1, 3.3, 3.1),
    "pmwf-ste": (1.7, 1.2, 1.6, 1.4, 1.8, 1.6),
    "pmwf-lte": (1.4, 1.3, 1.6, 1.3, 1.3, 1.4),
}
# The methods with trained estimators run a second time, with the shipped ones. These are their labels and names.
SHIPPED = {f"{name}, shipped": name for name in TABLE_1 if not name.endswith(("ste", "lte"))}
LABELS = [*TABLE_1, *SHIPPED]
_METRIC = "delta_siw_snr_db"
_DEFAULT_BETA = 1


class Tested(NamedTuple):
    """One set of mixtures, through the methods of LABELS."""

    conditions: list[Condition]
    gain_db: Real  # (mixtures, methods, BETAS)
    removed: Real  # (mixtures, methods, CURVE_BETAS, 2): the shares of the target's energy and of the noise's

    def gains_db(self, label: str, beta: float) -> Real:
        """For each mixture."""
        return self.gain_db[:, LABELS.index(label), BETAS.index(beta)]

    def best_beta(self, label: str) -> float:
        return max(BETAS, key=lambda beta: self.gains_db(label, beta).mean())

    def scores(self, label: str, beta: float) -> list[Score]:
        gains = zip(self.conditions, self.gains_db(label, beta).tolist(), strict=True)
        return [Score(condition, f"{label} beta={beta}", _METRIC, gain_db) for condition, gain_db in gains]

    def best_mean(self, label: str) -> Mean:
        return mean(self.scores(label, self.best_beta(label)))


def summary_rows(paper: Tested) -> Iterator[SummaryRow]:
    mics = paper.conditions[0].mics
    yield NOISY, mics, _METRIC, 0.0, None
    for name, published in TABLE_1.items():
        yield name, mics, _METRIC, paper.best_mean(name).value, published[-1]


def add_table_1(page: Page, paper: Tested, training: Tested) -> None:
    page.heading("ΔSIW-SNR in dB")
    page.paragraph(
        "For the wiener methods, this is the gain over the front microphones. For the pmwf methods, it is the gain "
        "over their own MVDR beams."
    )
    caption = "Table 1, with β picked on the test mixtures as in the paper. The paper's figures are in brackets"
    titles = [f"{azimuth_deg}°" for azimuth_deg in AZIMUTHS_DEG]
    titles += ["Mean", "95 % interval", "β", "Mean with β from training", "That β"]
    columns = [_column(name, paper, training) for name in TABLE_1]
    page.table(caption, ["", *TABLE_1], zip(titles, *columns, strict=True))


def _column(name: str, paper: Tested, training: Tested) -> list[str]:
    beta = paper.best_beta(name)
    trained_beta = training.best_beta(name)
    gains_db = paper.gains_db(name, beta)
    talker_deg = np.array([condition.swept["azimuth_deg"] for condition in paper.conditions])
    means_db = [gains_db[talker_deg == azimuth_deg].mean() for azimuth_deg in AZIMUTHS_DEG] + [gains_db.mean()]
    return [
        *(f"{ours:.1f} ({theirs})" for ours, theirs in zip(means_db, TABLE_1[name], strict=True)),
        f"± {paper.best_mean(name).margin:.2f}",
        str(beta),
        f"{paper.gains_db(name, trained_beta).mean():.1f}",
        str(trained_beta),
    ]


def add_rooms_table(page: Page, rooms: dict[str, Tested]) -> None:
    rows = (
        [label, *(str(mean(tested.scores(label, _DEFAULT_BETA))) for tested in rooms.values())]
        for label in sorted(LABELS)
    )
    page.table(f"ΔSIW-SNR in dB at the default β = {_DEFAULT_BETA}", ["", *rooms], rows)


def add_figure_1(page: Page, paper: Tested, folder: Path) -> None:
    figure = Figure(figsize=(WIDTH_IN, 4), layout="constrained")
    axes = figure.subplots()
    removed_percent = dict(zip(LABELS, 100 * paper.removed.mean(axis=0), strict=True))
    for index, label in enumerate(label for label in LABELS if label.startswith("pmwf")):
        target, noise = removed_percent[label].T
        axes.plot(noise, target, linestyle="--" if label in SHIPPED else "-", **series_style(label, index))
    axes.set(xlabel="Noise energy removed (%)", ylabel="Target energy removed (%)", xlim=(0, 100), ylim=(0, 60))
    add_grid(axes, "both")
    add_legend(figure)
    page.heading("Figure 1")
    add_figure(page, figure, "What the post-filters remove after the beam, as β varies.", folder / FIGURE, FIGURE_KINDS)
