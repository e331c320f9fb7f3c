"""Gaze-steered speech enhancement for hearing-aid microphone arrays.

Azimuths are in degrees, 0 ahead and positive to the left. Audio is (samples, channels).
Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gazebeam.version import __version__ as __version__

if TYPE_CHECKING:
    from gazebeam import toolbox as toolbox
    from gazebeam.arrays.array import Array as Array
    from gazebeam.arrays.sofa import read_array as read_array
    from gazebeam.arrays.sphere import built_in_array as built_in_array
    from gazebeam.dsp.filterbank import Filterbank as Filterbank
    from gazebeam.engine import Enhancer as Enhancer
    from gazebeam.engine import Steps as Steps
    from gazebeam.engine import enhance as enhance
    from gazebeam.engine import shadow as shadow
    from gazebeam.errors import InputError as InputError
    from gazebeam.gaze.reading import read_gaze as read_gaze
    from gazebeam.gaze.track import Gaze as Gaze
    from gazebeam.methods.base import Estimate as Estimate
    from gazebeam.methods.base import Frames as Frames
    from gazebeam.methods.base import Setup as Setup
    from gazebeam.metrics.scoring import score as score
    from gazebeam.scenes.render import simulate as simulate
    from gazebeam.scenes.scene import Scene as Scene
    from gazebeam.settings import Settings as Settings
    from gazebeam.studies.runner import evaluate as evaluate

_HOMES = {
    "Array": "arrays.array",
    "Enhancer": "engine",
    "Estimate": "methods.base",
    "Filterbank": "dsp.filterbank",
    "Frames": "methods.base",
    "Gaze": "gaze.track",
    "InputError": "errors",
    "Scene": "scenes.scene",
    "Settings": "settings",
    "Setup": "methods.base",
    "Steps": "engine",
    "built_in_array": "arrays.sphere",
    "enhance": "engine",
    "evaluate": "studies.runner",
    "read_array": "arrays.sofa",
    "read_gaze": "gaze.reading",
    "score": "metrics.scoring",
    "shadow": "engine",
    "simulate": "scenes.render",
}
__all__ = ["toolbox", *_HOMES]


def __getattr__(name: str) -> Any:
    if name == "toolbox":
        return import_module("gazebeam.toolbox")
    if name not in _HOMES:
        raise AttributeError(f"module 'gazebeam' has no attribute {name!r}")
    return getattr(import_module(f"gazebeam.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
