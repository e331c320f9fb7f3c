"""The look-up table of thesis §6.3 and §7.4: where a listener looks, given where the talker is."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from gazebeam.dsp.angles import nearest, wrap_deg
from gazebeam.files.models import damaged, read_model, write_model
from gazebeam.types import Real

STEP_DEG = 7.5
GRID_DEG = np.arange(-180, 180, STEP_DEG)
_KIND, _VERSION = "gaze-table", 1


@dataclass(frozen=True, eq=False)
class GazeTable:
    gaze_given_talker: Real  # p(φ|θ), Table 6.2: a row a talker direction, a column a gaze bin, both on GRID_DEG

    @classmethod
    def generic(cls) -> Self:
        """A Gaussian around the talker, one bin wide."""
        return cls(gaussian_row(GRID_DEG[:, None], STEP_DEG))

    @classmethod
    def read(cls, path: Path) -> Self:
        rows = read_model(path, _KIND, _VERSION)[0].get("gaze_given_talker")
        if rows is None or rows.shape != (len(GRID_DEG),) * 2 or (rows < 0).any():
            raise damaged(path, _KIND)
        return cls(rows)

    def write(self, path: Path, made: Mapping[str, Any]) -> None:
        write_model(path, _KIND, _VERSION, {"gaze_given_talker": self.gaze_given_talker}, made)

    def talker_given_gaze(self, azimuth_deg: Real) -> Real:
        """p(θ|φ) by (6.25), for equally likely talker directions: (gaze bins, directions).

        A gaze bin that was never seen says nothing, and leaves the directions equally likely.
        """
        joint = self.gaze_given_talker[nearest(GRID_DEG, azimuth_deg)].T
        joint = np.where(joint.any(axis=1, keepdims=True), joint, 1.0)
        conditional: Real = joint / joint.sum(axis=1, keepdims=True)
        return conditional


def gaussian_row(centre_deg: float | Real, deviation_deg: float) -> Real:
    density: Real = np.exp(-0.5 * (wrap_deg(GRID_DEG - centre_deg) / deviation_deg) ** 2)
    return np.asarray(density / density.sum(axis=-1, keepdims=True))
