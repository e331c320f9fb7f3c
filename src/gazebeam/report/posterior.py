"""The direction posterior over time."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from gazebeam.engine import Steps
from gazebeam.types import Real

_STYLES = ({"color": "#e66100", "linewidth": 1.2}, {"color": "black", "linewidth": 1.6, "linestyle": (0, (2, 1.5))})


def posterior_figure(steps: Sequence[Steps], lines: Mapping[str, tuple[Real, Real]], title: str) -> Figure:
    """The posterior, under up to two named lines of (time_s, azimuth_deg)."""
    time_s = np.concatenate([part.time_s for part in steps])
    posterior = np.concatenate([part.posterior for part in steps])
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    axes = figure.subplots()
    norm = PowerNorm(0.6, vmin=0, vmax=1)
    mesh = axes.pcolormesh(time_s, steps[0].directions_deg, posterior.T, cmap="Blues", norm=norm, rasterized=True)
    for (label, line), style in zip(lines.items(), _STYLES, strict=False):
        axes.plot(*line, label=label, **style)
    axes.set(xlabel="Time (s)", ylabel="Azimuth (°, left is up)", xlim=(0, time_s[-1]))
    axes.set_title(title, loc="left")
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, frameon=False, borderaxespad=0)
    figure.colorbar(mesh, label="Posterior probability", pad=0.01)
    return figure
