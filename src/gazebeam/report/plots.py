"""Plots of one metric's scores, with 95 % intervals: as they are on the left, and over `noisy` on the right."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from gazebeam.report.page import literal
from gazebeam.report.results import NOISY, Mean, Score, difference, grouped, mean

_MARKERS = "os^vDP*X"


def sweep_figure(scores: Sequence[Score], key: str, label: str) -> Figure:
    """A line a method against a swept key, and a row of panels an array."""
    arrays = grouped(scores, lambda score: score.condition.array)
    methods = list(grouped(scores, lambda score: score.method))
    figure = Figure(figsize=(10, 1 + 2.3 * len(arrays)), layout="constrained")
    panels = figure.subplots(len(arrays), 2, sharex=True, sharey="col", squeeze=False)
    for (array, own), row in zip(arrays.items(), panels, strict=True):
        points = {value: _means(group) for value, group in grouped(own, lambda s: s.condition.swept[key]).items()}
        values = list(points) if any(isinstance(value, str) for value in points) else sorted(points)
        places = [literal(value) if isinstance(value, str) else value for value in values]
        for side, axes in enumerate(row):
            for index, method in enumerate(methods):
                centre, margin, _ = np.transpose([points[value][method][side] for value in values])
                colour, marker = _colour(method, index), _MARKERS[index % len(_MARKERS)]
                axes.plot(places, centre, color=colour, marker=marker, markersize=3.5, label=literal(method))
                axes.fill_between(places, centre - margin, centre + margin, color=colour, alpha=0.12, linewidth=0)
            axes.set_title(literal(array), loc="left", fontsize="medium")
            axes.set_ylabel(label if side == 0 else f"{label} over {NOISY}")
            axes.grid(alpha=0.3)
    for axes in panels[-1]:
        axes.set_xlabel(literal(key))
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False)
    return figure


def method_figure(scores: Sequence[Score], label: str) -> Figure:
    """A row a method, and a colour an array."""
    arrays = grouped(scores, lambda score: score.condition.array)
    methods = list(grouped(scores, lambda score: score.method))
    figure = Figure(figsize=(10, 1.3 + len(methods) * (0.2 + 0.08 * len(arrays))), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for index, (array, own) in enumerate(arrays.items()):
        means = _means(own)
        rows = np.arange(len(methods)) + 0.6 * ((index + 0.5) / len(arrays) - 0.5)
        for side, axes in enumerate(panels):
            centre, margin, _ = np.transpose([means[method][side] for method in methods])
            axes.errorbar(centre, rows, xerr=margin, fmt=_MARKERS[index % len(_MARKERS)], label=literal(array))
            axes.set_xlabel(label if side == 0 else f"{label} over {NOISY}")
            axes.grid(axis="x", alpha=0.3)
    panels[0].set_yticks(range(len(methods)), [literal(method) for method in methods])
    panels[0].invert_yaxis()
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False)
    return figure


def _means(scores: Sequence[Score]) -> dict[str, tuple[Mean, Mean]]:
    methods = grouped(scores, lambda score: score.method)
    return {method: (mean(own), difference(own, methods.get(NOISY, []))) for method, own in methods.items()}


def _colour(method: str, index: int) -> str:
    return "0.45" if method == NOISY else f"C{(index - 1) % 10}"
