"""Plots of one metric's means with 95 % intervals: as they are on the left, and less `noisy` on the right."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import XAxis, YAxis
from matplotlib.figure import Figure

from gazebeam.report.labels import gain_label, key_label, metric_label
from gazebeam.report.page import literal
from gazebeam.report.results import NOISY, Mean, Score, by_method, difference, grouped, mean
from gazebeam.report.style import WIDTH_IN, add_grid, add_legend, series_style
from gazebeam.types import Real

_MOST_TICKS = 7
_LEAST_GAP = 0.05  # of the axis; values that lie closer are spaced evenly instead
_SPREAD = 0.5  # of the gap between two values, over which their intervals are set side by side


def metric_figures(parts: Sequence[tuple[Sequence[Score], str | None]]) -> list[Figure]:
    """For each part of one metric's scores, a figure against its swept key if it has one. All share their scales."""
    figures = [_sweep_figure(scores, key) if key else _method_figure(scores) for scores, key in parts]
    every_axis = [axis for figure in figures for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)]
    for side in ("means", "gains"):
        _share_scale([axis for axis in every_axis if axis.get_gid() == side])
    return figures


def _share_scale(shared: Sequence[XAxis | YAxis]) -> None:
    limits = np.array([axis.get_view_interval() for axis in shared])
    for axis in shared:
        axis.axes.set(**{f"{axis.axis_name}lim": (limits.min(), limits.max())})


def _sweep_figure(scores: Sequence[Score], key: str) -> Figure:
    """A line a method, and a row of panels a fitting."""
    fittings = grouped(scores, lambda score: score.condition.fitting)
    methods = list(grouped(scores, lambda score: score.method))
    sides = _sides(scores)
    values = list(grouped(scores, lambda score: score.condition.swept[key]))
    numeric = not any(isinstance(value, str) for value in values)
    values = sorted(values) if numeric else values
    places = _places(values) if numeric else np.arange(len(values))
    gap = np.diff(places).min() if len(places) > 1 else 1
    figure = Figure(figsize=(WIDTH_IN, 1 + 2.2 * len(fittings)), layout="constrained")
    panels = figure.subplots(len(fittings), len(sides), sharex=True, sharey="col", squeeze=False)
    for (fitting, own), row in zip(fittings.items(), panels, strict=True):
        points = {value: _means(group) for value, group in grouped(own, lambda s: s.condition.swept[key]).items()}
        for (side, label), axes in zip(sides.items(), row, strict=True):
            for index, (method, shift) in enumerate(zip(methods, _shifts(len(methods)), strict=True)):
                centre, margin, _ = np.transpose([points[value][side][method] for value in values])
                style = _style(method, index - (NOISY in methods)) | {"linestyle": "-" if numeric else "none"}
                axes.errorbar(places + gap * shift, centre, yerr=margin, **style)
            axes.set_title(literal(fitting), loc="left", fontsize="medium")
            axes.set_ylabel(textwrap.fill(label, 28))
            axes.yaxis.set_gid(side)
            add_grid(axes, "y")
    for axes in panels[-1]:
        _mark_values(axes, places, values)
        axes.set(xlabel=literal(key_label(key)), xlim=(places[0] - gap / 2, places[-1] + gap / 2))
    add_legend(figure)
    return figure


def _method_figure(scores: Sequence[Score]) -> Figure:
    """A row a method, and a colour a fitting."""
    fittings = grouped(scores, lambda score: score.condition.fitting)
    methods = list(grouped(scores, lambda score: score.method))
    sides = _sides(scores)
    figure = Figure(figsize=(WIDTH_IN, 1.1 + len(methods) * (0.22 + 0.08 * len(fittings))), layout="constrained")
    panels = figure.subplots(1, len(sides), sharey=True, squeeze=False)[0]
    for index, ((fitting, own), shift) in enumerate(zip(fittings.items(), _shifts(len(fittings)), strict=True)):
        means = _means(own)
        for (side, label), axes in zip(sides.items(), panels, strict=True):
            centre, margin, _ = np.transpose([means[side][method] for method in methods])
            axes.errorbar(
                centre, np.arange(len(methods)) + shift, xerr=margin, linestyle="none", **_style(fitting, index)
            )
            axes.set_xlabel(textwrap.fill(label, 32))
            axes.xaxis.set_gid(side)
            add_grid(axes, "x")
    panels[0].set_yticks(range(len(methods)), [literal(textwrap.fill(method, 30)) for method in methods])
    panels[0].set_ylim(len(methods) - 0.5, -0.5)
    add_legend(figure)
    return figure


def _sides(scores: Sequence[Score]) -> dict[str, str]:
    """The label of each column of panels."""
    label = metric_label(scores[0].metric)
    gains = {"gains": gain_label(label, NOISY)} if any(score.method == NOISY for score in scores) else {}
    return {"means": label} | gains


def _means(scores: Sequence[Score]) -> dict[str, dict[str, Mean]]:
    methods = by_method(scores)
    return {
        "means": {method: mean(own) for method, own in methods.items()},
        "gains": {method: difference(own, methods.get(NOISY, [])) for method, own in methods.items()},
    }


def _places(values: Sequence[float]) -> Real:
    """Where ascending numbers stand along the axis."""
    crowded = len(values) > 1 and np.diff(values).min() < _LEAST_GAP * np.ptp(values)
    return np.arange(len(values), dtype=float) if crowded else np.array(values, float)


def _shifts(count: int) -> Real:
    """How far each series is moved aside, as a share of the gap between two values."""
    return np.asarray(_SPREAD / max(count, 3) * (np.arange(count) - (count - 1) / 2))


def _mark_values(axes: Axes, places: Real, values: Sequence[Any]) -> None:
    """A tick at each value. Of many numbers, only some are labelled."""
    if any(isinstance(value, str) for value in values):
        labels = [literal(textwrap.fill(str(value), 24)) for value in values]
        slanted = len(values) * max(map(len, labels)) > 30
        axes.set_xticks(places, labels, rotation=30 * slanted, ha="right" if slanted else "center")
        return
    step = math.ceil(len(values) / _MOST_TICKS)
    axes.set_xticks(places[::step], [f"{value:g}".replace("-", "−") for value in values[::step]])
    axes.set_xticks(places, minor=True)


def _style(name: str, index: int) -> dict[str, Any]:
    """`noisy` is always grey."""
    return series_style(name, index) | ({"color": "0.5"} if name == NOISY else {})
