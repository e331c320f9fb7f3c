"""The trained estimators of the directionality paper, as a file."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from gazebeam.dsp.cues import FEATURE_SETS
from gazebeam.files.models import damaged, read_model, write_model
from gazebeam.types import Integer, Real

SHIPPED = Path(__file__).parent / "models" / "directionality.npz"
RATE, FRAME_S = 20_000, 0.0128  # the paper's, and those of training
BAND_HZ, BANDS = 78.125, 103  # its bins, up to 8 kHz
NODES_A_FEATURE = 4
_KIND, _VERSION = "directionality", 1


@dataclass(frozen=True, eq=False)
class Estimators:
    networks: dict[str, tuple[Real, Real]]  # by feature set: the weights as `BandNetworks` takes them
    variance: Real  # σ² of the similarities, (8, bands)
    made: Mapping[str, Any]

    @classmethod
    def read(cls, path: Path | None) -> "Estimators":
        if not path:
            return _shipped()
        arrays, made = read_model(path, _KIND, _VERSION)
        shapes: dict[str, tuple[int, ...]] = {"variance": (FEATURE_SETS["dir-doa"], BANDS)}
        for name, features in FEATURE_SETS.items():
            shapes[f"{name}.hidden"] = (BANDS, features + 1, NODES_A_FEATURE * features)
            shapes[f"{name}.output"] = (BANDS, NODES_A_FEATURE * features + 1)
        if {key: values.shape for key, values in arrays.items()} != shapes or (arrays["variance"] <= 0).any():
            raise damaged(path, _KIND)
        networks = {name: (arrays[f"{name}.hidden"], arrays[f"{name}.output"]) for name in FEATURE_SETS}
        return cls(networks, arrays["variance"], made)

    def write(self, path: Path) -> None:
        arrays = {"variance": self.variance}
        for name, (hidden, output) in self.networks.items():
            arrays |= {f"{name}.hidden": hidden, f"{name}.output": output}
        write_model(
            path, _KIND, _VERSION, {key: values.astype(np.float32) for key, values in arrays.items()}, self.made
        )


@cache
def _shipped() -> Estimators:
    return Estimators.read(SHIPPED)


def bands_of(frequencies_hz: Real) -> Integer:
    """The nearest band to each frequency."""
    return np.asarray(np.minimum(np.rint(frequencies_hz / BAND_HZ), BANDS - 1), int)
