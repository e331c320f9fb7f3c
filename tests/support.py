"""Small inputs that the tests make themselves."""

from contextlib import suppress
from functools import cache
from pathlib import Path

import h5py
import numpy as np
import pytest

import gazebeam

SHARED = Path(__file__).parents[2] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the measured data is not beside this checkout")
SIX = ("left-front", "left-rear", "right-front", "right-rear", "left-canal", "right-canal")


def link(path, target):
    with suppress(OSError):
        path.symlink_to(target)
    if not path.is_symlink():
        pytest.skip("Windows lets only some users make links")


@cache
def short_scene():
    """Two talkers in babble for 5 s."""
    return gazebeam.simulate({"duration_s": 5, "conversation": {"turn_s": [1.5, 2]}, "noise": {"voices": 3}})


def one_talker(azimuth_deg, **keys):
    base = {"duration_s": 3, "talkers": [{"azimuth_deg": azimuth_deg}], "listener": {"perfect": True}}
    return gazebeam.simulate(base | {"noise": {"kind": "speech-shaped"}} | keys)


def beam_track(audio, rate=16_000, **options):
    steps = []
    gazebeam.enhance(audio, rate, on_steps=steps.append, **options)
    return {key: np.concatenate([getattr(part, key) for part in steps]) for key in steps[0]._fields}


def estoi_gain(scene, output):
    start, rate = scene.settings.rate, scene.settings.rate
    before = gazebeam.score(scene.target[start:], scene.mixture[start:, scene.array.references], rate)
    return gazebeam.score(scene.target[start:], output[start:], rate) - before


def write_sofa(path, array, *, positions=None, delay=None, elevation_deg=0, cartesian=False, responses=None):
    if positions is None:
        places = {"front": (0, 0.08, 0.03), "rear": (-0.015, 0.08, 0.03), "canal": (0, 0.065, 0)}
        positions = [np.multiply(places[m.split("-")[1]], (1, 1 if "left" in m else -1, 1)) for m in array.mics]
    azimuth, elevation = np.broadcast_arrays(array.azimuth_deg % 360, elevation_deg)
    source = np.column_stack([azimuth, elevation, np.full(len(azimuth), 1.5)])
    if cartesian:
        source = 1.5 * np.column_stack([np.cos(np.radians(azimuth)), np.sin(np.radians(azimuth)), 0 * azimuth])
    with h5py.File(path, "w") as sofa:
        sofa["Data.IR"] = array.responses if responses is None else responses
        sofa["Data.SamplingRate"] = [float(array.rate)]
        sofa["Data.Delay"] = np.zeros((1, len(array.mics))) if delay is None else delay
        sofa["SourcePosition"] = source
        sofa["SourcePosition"].attrs["Type"] = np.bytes_("cartesian" if cartesian else "spherical")
        sofa["ReceiverPosition"] = np.array(positions, float)[..., None]
    return path
