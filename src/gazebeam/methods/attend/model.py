"""attend's two networks as a file, which names their inputs and outputs.

Weights are matched to `features` by those names. An input that a file does not know gets no weight, and an output
that it does not know stays off. So adding a feature leaves every stored model as it was.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gazebeam.dsp.cell_network import Shape
from gazebeam.errors import InputError
from gazebeam.files.models import damaged, read_model, write_model
from gazebeam.methods.attend import features, version_1
from gazebeam.methods.attend.grid import BANDS, CELLS, RING
from gazebeam.types import Real

SHIPPED = Path(__file__).parents[1] / "models" / "attend.npz"
_KIND = "attend"
_VERSION = 2
_OFF = -20.0  # the logit of an output that a file does not have
_MOST_UNITS = 1024  # in a layer


class Names(NamedTuple):
    of_cells: Sequence[str]
    of_whole: Sequence[str]
    outputs: Sequence[str]


class Sizes(NamedTuple):
    """As `Shape` has them."""

    embedding: int
    summarised: int
    summary: int
    memory: int
    context: int
    cell_memory: int


NAMES = {
    "tracker": Names(features.CellFeatures.names(), features.TrackerFeatures.names(), features.TrackerOutputs.names()),
    "mixer": Names(features.BandFeatures.names(), features.MixerFeatures.names(), features.MixerOutputs.names()),
}
SIZES = {  # of networks that are trained from the start
    "tracker": Sizes(embedding=30, summarised=16, summary=32, memory=32, context=8, cell_memory=18),
    "mixer": Sizes(embedding=48, summarised=6, summary=64, memory=96, context=8, cell_memory=32),
}


class Network(NamedTuple):
    shape: Shape
    weights: dict[str, Real]  # as `build_network` takes them
    untrained: frozenset[str] = frozenset()  # the inputs and outputs that its file did not have


class Model(NamedTuple):
    tracker: Network
    mixer: Network


def shape_of(network: str, names: Names, sizes: Sizes) -> Shape:
    cells, ring = (CELLS, RING) if network == "tracker" else (BANDS, 0)
    return Shape(cells, len(names.of_cells), len(names.of_whole), *sizes, len(names.outputs), ring)


def write_attend(path: Path, model: Model, made: Mapping[str, Any]) -> None:
    arrays: dict[str, Real] = {}
    layouts = {}
    for name, network in model._asdict().items():
        arrays |= {f"{name}.{key}": values.astype(np.float32) for key, values in network.weights.items()}
        layouts[name] = NAMES[name]._asdict() | {"sizes": {key: getattr(network.shape, key) for key in Sizes._fields}}
    write_model(path, _KIND, _VERSION, arrays, {**made, "networks": layouts})


def read_attend(path: Path | None) -> Model:
    """With no path, the shipped model, which all callers share."""
    return _read(path) if path else _shipped()


@cache
def _shipped() -> Model:
    return _read(SHIPPED)


def _read(path: Path) -> Model:
    arrays, made = read_model(path, _KIND, _VERSION)
    try:
        if "networks" not in made:
            arrays, made = version_1.migrated(arrays), {"networks": version_1.LAYOUTS}
        return Model(*(_network(path, name, arrays, made["networks"][name]) for name in Model._fields))
    except InputError:
        raise
    except (IndexError, KeyError, TypeError, ValueError):
        raise damaged(path, _KIND) from None


def _network(path: Path, name: str, arrays: Mapping[str, Real], layout: Mapping[str, Any]) -> Network:
    stored = Names(*(layout[key] for key in Names._fields))
    sizes = Sizes(**layout["sizes"])
    shape = shape_of(name, stored, sizes)
    weights = {key.partition(".")[2]: values for key, values in arrays.items() if key.startswith(f"{name}.")}
    expected = {f"{layer}.weight": size for layer, size in shape.layers().items()}
    expected |= {f"{layer}.bias": size for layer, size in shape.biases().items()}
    fits = all(isinstance(size, int) and 0 < size <= _MOST_UNITS for size in sizes) and shape.can_run()
    if not fits or {key: values.shape for key, values in weights.items()} != expected:
        raise damaged(path, _KIND)
    for theirs, ours in zip(stored, NAMES[name], strict=True):
        if unknown := [feature for feature in theirs if feature not in ours]:
            raise InputError(
                f"The {name} in {path} was trained with '{unknown[0]}', which this gazebeam does not have. "
                "Use it with the code that trained it."
            )
    untrained = frozenset().union(*NAMES[name]).difference(*stored)
    return Network(shape_of(name, NAMES[name], sizes), _matched(weights, stored, NAMES[name]), untrained)


def _matched(weights: dict[str, Real], stored: Names, ours: Names) -> dict[str, Real]:
    def selection(theirs: Sequence[str], wanted: Sequence[str]) -> Real:
        return np.equal.outer(theirs, wanted).astype(float)

    of_cells, of_whole, outputs = map(selection, stored, ours)
    shared, of_embedding = np.hsplit(weights["summarise.weight"], [len(of_whole)])
    return weights | {
        "embed.weight": np.hstack([part @ of_cells for part in np.hsplit(weights["embed.weight"], 3)]),
        "summarise.weight": np.hstack([shared @ of_whole, of_embedding]),
        "decide.weight": outputs.T @ weights["decide.weight"],
        "decide.bias": np.where(outputs.T.any(axis=1, keepdims=True), outputs.T @ weights["decide.bias"], _OFF),
    }
