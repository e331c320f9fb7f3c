"""How the plots look, so that those of studies, reproductions and arrays match."""

import textwrap
from typing import Any, Literal

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gazebeam.report.page import literal

WIDTH_IN = 7.2  # a journal's two columns, so that the text keeps its size in print
# Okabe and Ito's colours, which colour-blind readers can tell apart, without the yellow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "os^vDP*X"
_LEGEND_LETTERS = 80  # in one row
_LEGEND_KEY_LETTERS = 6  # the width of the line and marker before each label
_LEGEND_ROW_IN = 0.22


def series_style(name: str, index: int) -> dict[str, Any]:
    """The keywords for plotting a figure's first, second or later series."""
    colour = COLOURS[index % len(COLOURS)]
    marker = _MARKERS[index % len(_MARKERS)]
    return {"label": literal(name), "color": colour, "marker": marker, "markersize": 4, "linewidth": 1.1}


def add_grid(axes: Axes, axis: Literal["x", "y", "both"]) -> None:
    """A faint grid, in place of the frame's top and right."""
    axes.grid(axis=axis, color="0.9")
    axes.spines[["top", "right"]].set_visible(False)


def add_legend(figure: Figure) -> None:
    """Of the first panel's series, above the panels. The figure grows by any further rows."""
    handles, labels = figure.axes[0].get_legend_handles_labels()
    labels = [textwrap.fill(label, _LEGEND_LETTERS) for label in labels]
    columns = max(1, _LEGEND_LETTERS // (max(map(len, labels)) + _LEGEND_KEY_LETTERS))
    further_rows = (len(labels) - 1) // columns
    figure.set_figheight(figure.get_figheight() + _LEGEND_ROW_IN * further_rows)
    figure.legend(handles, labels, loc="outside upper center", ncols=columns, frameon=False, columnspacing=1.2)
