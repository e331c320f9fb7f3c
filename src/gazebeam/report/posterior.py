"""The direction posterior over time."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from gazebeam.types import Real

_STYLES: tuple[dict[str, Any], ...] = (
    {"color": "#e66100", "linewidth": 1.2},
    {"color": "black", "linestyle": "none", "marker": ".", "markersize": 1.6},
)
_SHOWN_SHARE, _MARGIN_DEG = 99.5, 20


def posterior_figure(
    time_s: Real, directions_deg: Real, posterior: Real, lines: Mapping[str, tuple[Real, Real]], title: str
) -> Figure:
    """A (times, directions) posterior, under a line and a row of dots, each given as (time_s, azimuth_deg)."""
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    axes = figure.subplots()
    if len(directions_deg) > 1 and len(time_s) > 1:
        mesh = axes.pcolormesh(time_s, directions_deg, posterior.T, cmap="Blues", norm=PowerNorm(0.6, 0, 1))
        figure.colorbar(mesh, label="Posterior probability", pad=0.01)
    for (label, line), style in zip(lines.items(), _STYLES, strict=False):
        axes.plot(*line, label=label, **style)
    reach_deg = (
        np.nanpercentile(np.abs(np.concatenate([line[1] for line in lines.values()])), _SHOWN_SHARE) + _MARGIN_DEG
    )
    axes.set(xlabel="Time (s)", ylabel="Azimuth (°, left is up)", xlim=(0, time_s[-1]), ylim=(-reach_deg, reach_deg))
    axes.set_title(title, loc="left")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0, markerscale=5)
    return figure
