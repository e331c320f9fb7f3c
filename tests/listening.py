"""Scenes on heads that attend has not met, and measures of what it kept."""

import numpy as np
import pytest
from support import SIX

import gazebeam
from gazebeam.training.heads import random_head

RATE = 16_000
BABBLE = {"azimuths_deg": list(range(0, 360, 30)), "voices": 4}


def short_of(reason):
    """For a promise that the shipped weights do not keep. docs/results.md lists them."""
    return pytest.mark.xfail(reason=reason, raises=AssertionError)


def render(tmp_path=None, turns=None, mics=SIX[:4], head=0, **keys):
    if turns:
        (tmp_path / "turns.csv").write_text(
            "talker,start_s,end_s\n" + "\n".join(",".join(map(str, turn)) for turn in turns)
        )
        keys["conversation"] = {"turns": tmp_path / "turns.csv"}
    return gazebeam.simulate(
        {"duration_s": 8, "lead_in_s": 0, "noise": BABBLE} | keys,
        array=random_head(np.random.default_rng(10**7 + head), mics),
    )


def looking(*looks):
    """From each (time_s, azimuth_deg) on."""
    time_s, (starts_s, azimuths_deg) = np.arange(0, 12, 0.02), np.transpose(looks)
    return gazebeam.Gaze(time_s, azimuths_deg[np.searchsorted(starts_s, time_s, "right") - 1])


def span(start_s, end_s):
    return slice(round(start_s * RATE), round(end_s * RATE))


def kept_db(part, out, start_s, end_s):
    """The gain with which a part of the mixture reaches the output."""
    part, out = part[span(start_s, end_s), ::2][:, :2], out[span(start_s, end_s)]
    return 20 * np.log10(abs((part * out).sum() / (part**2).sum()))


def snr_db(scene, out, start_s, end_s):
    return gazebeam.score(scene.target[span(start_s, end_s)], out[span(start_s, end_s)], RATE, "si_sdr_db")
