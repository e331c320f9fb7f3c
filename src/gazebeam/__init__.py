"""Gaze-steered speech enhancement for hearing-aid microphone arrays.

Azimuths are in degrees, 0 ahead and positive to the left. Audio is (samples, channels).
Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gazebeam.arrays.array import Array as Array
    from gazebeam.arrays.sofa import read_array as read_array
    from gazebeam.arrays.sphere import built_in_array as built_in_array
    from gazebeam.engine import Enhancer as Enhancer
    from gazebeam.engine import enhance as enhance
    from gazebeam.errors import InputError as InputError
    from gazebeam.gaze.reading import read_gaze as read_gaze
    from gazebeam.gaze.track import Gaze as Gaze
    from gazebeam.metrics.catalogue import score as score
    from gazebeam.scenes.render import Scene as Scene
    from gazebeam.scenes.render import simulate as simulate
    from gazebeam.studies.runner import evaluate as evaluate

_HOMES = {
    "Array": "arrays.array",
    "Enhancer": "engine",
    "Gaze": "gaze.track",
    "InputError": "errors",
    "Scene": "scenes.render",
    "built_in_array": "arrays.sphere",
    "enhance": "engine",
    "evaluate": "studies.runner",
    "read_array": "arrays.sofa",
    "read_gaze": "gaze.reading",
    "score": "metrics.catalogue",
    "simulate": "scenes.render",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gazebeam' has no attribute {name!r}")
    return getattr(import_module(f"gazebeam.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
