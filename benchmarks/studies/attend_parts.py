"""attend with one part taken away, and nothing trained anew: methods for attend-parts.toml."""

from copy import deepcopy
from unittest.mock import patch

import numpy as np

import gazebeam
from gazebeam.methods.attend import processor, spatial
from gazebeam.methods.attend.mixer import BARE, GAIN_REACH
from gazebeam.methods.attend.model import read_weights
from gazebeam.methods.attend.steering import start_steering


def fixed(*arguments):
    steering = start_steering(*arguments)
    return steering._replace(variances=0 * steering.variances, half_learned=1e9)


def without(audio, rate, gaze, array, part):
    weights, tuning = deepcopy(read_weights(None)), spatial.tuning_for(0.008, array.generic)
    matrix, bias = (weights["mixer"][f"decide.{name}"] for name in ("weight", "bias"))
    if part == "gaze":
        gaze = None
    elif part == "head yaw":
        gaze = gazebeam.Gaze(gaze.time_s, gaze.azimuth_deg)
    elif part == "post-filter":  # half of each beam to the first talker
        half = -np.log(2 * GAIN_REACH - 1)
        matrix[: BARE + 1], bias[: BARE + 1] = 0, [[half], [half], [-20], [-20]]
    elif part == "second talker's beam":
        matrix[spatial.SECOND], bias[spatial.SECOND] = 0, -20
    elif part == "fast noise matrix":
        tuning = tuning._replace(fast=0.008)  # 1 s, so that it is as slow as the other
    elif part != "learned transfer functions":
        raise ValueError(part)
    with (
        patch.object(processor, "read_weights", lambda _: weights),
        patch.object(spatial, "tuning_for", lambda *_: tuning),
        patch.object(processor, "start_steering", fixed if part == "learned transfer functions" else start_steering),
    ):
        return gazebeam.enhance(audio, rate, gaze=gaze, array=array, checks=False)
