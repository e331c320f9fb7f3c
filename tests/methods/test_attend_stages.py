"""Each of attend's compiled stages against its specification in tests/reference/attend.py, frame by frame."""

from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest
from reference import attend as reference
from support import SIX

import gazebeam
from gazebeam.dsp.simd.planes import from_planes, from_triangle
from gazebeam.methods.attend import features
from gazebeam.methods.attend.grid import BANDS, CELLS
from gazebeam.methods.attend.model import NAMES, read_attend
from gazebeam.methods.attend.processor import Attend, AttendSettings, aid_partners, cell_dictionary, unknown_microphones
from gazebeam.methods.attend.tracker import Aim
from gazebeam.methods.base import Frames, Setup
from gazebeam.methods.front_end import FrontEnd
from gazebeam.training.heads import random_head

AT_ONCE = [{"azimuth_deg": 30, "conversation": 1}, {"azimuth_deg": -30, "conversation": 2}]
SCENES = {
    "a switch with a turning head": {
        "talkers": AT_ONCE,
        "attention": {"schedule": [[0, 1], [1.6, 2]]},
        "listener": {"head_turns": True},
    },
    "the wearer's voice, and an alarm": {
        "talkers": [{"azimuth_deg": 20}],
        "own_voice": {},
        "conversation": {"turn_s": [0.7, 0.8]},
        "sounds": [{"kind": "beeps", "azimuth_deg": 120, "level_db": 20, "start_s": 1.8}],
    },
    "wind": {"wind": {"left_db": 30, "right_db": -60, "start_s": 0.8}},
}
# How often each quantity must lie how near: relative to its size for arrays that have a scale, and else absolutely.
NEAR, OFTEN = 0.01, 0.99


class Following(reference.Attend):
    """Goes on from the engine's choice of talkers and of pitch, since rounding may break a tie the other way."""

    def __init__(self, engine, *arguments):
        super().__init__(*arguments)
        self.engine = engine
        self.pitch.choose_period = lambda: engine.mixer.pitch.found.period

    def choose_talkers(self):
        self.chosen = super().choose_talkers()
        aims = self.engine.tracker.first, self.engine.tracker.second
        theirs = [SimpleNamespace(**{name: getattr(aim, name).item() for name in Aim.names()}) for aim in aims]
        theirs[0].in_noise = self.chosen[0].in_noise  # the engine's is cleared once it has acted on it
        return theirs


def relative(found, expected):
    return np.linalg.norm(found - expected) / (np.linalg.norm(expected) + 1e-12)


def differences(state, plain, filters, expected):
    """For each stage, how far its results in this frame are from the specification's."""
    bins = state.fixed.bins
    yield "microphones", np.abs(state.mics.corrections - plain.mics.corrections).max()
    yield "slow noise matrix", relative(from_triangle(state.noise.slow_matrix, bins), plain.slow_unloaded)
    yield "fast noise matrix", relative(from_triangle(state.noise.sums.fast, bins), plain.noise.fast)
    yield "noise level", relative(state.noise.bins.level[:bins], plain.noise.level)
    for name, beam in state.beams._asdict().items():
        yield "transfer functions", relative(from_planes(beam.steering, bins).T, plain.beams[name].d)
        yield f"{name} beam", relative(from_planes(beam.weights, bins).T, plain.beams[name].w)
    inputs = {"tracker": (*state.tracker.inputs[:2], CELLS), "mixer": (*state.mixer.inputs[:2], BANDS)}
    for network, values in plain.inputs.items():
        of_cells, of_whole, cells = inputs[network]
        for name in NAMES[network].of_cells:
            yield f"{network}'s {name}", np.abs(of_cells[name][:cells] - values[name]).mean()
        for name in NAMES[network].of_whole:
            yield f"{network}'s {name}", abs(of_whole[name] - values[name])
    if "tracker" in plain.inputs:
        for name in ("posterior", "wanted", "rival", "in_noise"):
            yield "belief", np.abs(state.tracker.belief[name] - getattr(plain.belief, name)).max()
        for name in ("cell", "probability", "wanted", "looked_at", "across"):
            yield "first talker", abs(state.tracker.first[name] - getattr(plain.chosen[0], name))
        yield "second talker", abs(state.tracker.second.probability - plain.chosen[1].probability)
        yield "rivals", abs(state.tracker.first.rivalry - plain.chosen[0].rivalry)
    yield "pitch", plain.pitch.support.max() - plain.pitch.support[state.mixer.pitch.found.period]
    for name in features.MixerOutputs.names():
        yield "gains", np.abs(state.mixer.gains[name][:bins] - plain.gains[name]).mean()
    yield "distrust", abs(state.now.distrust - plain.distrust)
    yield "filter", relative(filters.transpose(0, 2, 1), expected)


def compared(scene_name, mics, measured, follow):
    keys = {
        "duration_s": 2.8,
        "lead_in_s": 0,
        "snr_db": 10,
        "noise": {"azimuths_deg": [-150, -60, 70, 160], "voices": 3},
    }
    scene = gazebeam.simulate(keys | SCENES[scene_name], array=random_head(np.random.default_rng(10**7), mics))
    array = scene.array if measured else gazebeam.built_in_array(mics)
    method = Attend(Setup(16_000, array), AttendSettings(follow=follow))
    fixed, hz = method.state.fixed, method.bank.frequencies_hz
    dictionary = cell_dictionary(array, hz).transpose(0, 2, 1)
    microphones = aid_partners(array), unknown_microphones(array), array.references
    arguments = dictionary, *microphones, array.generic, follow == "look", fixed.floor
    plain = Following(method.state, fixed.parameters, read_attend(None), fixed.hop_s, hz, *arguments)
    found, events = defaultdict(list), set()
    for frame in zip(*FrontEnd(method.bank, len(mics)).frames(scene.mixture, scene.gaze), strict=True):
        filters = method.process(Frames(*(np.array([part]) for part in frame))).output[0]
        expected = plain.step(frame[0].T.astype(complex), *frame[1:])
        for stage, difference in differences(method.state, plain, filters, expected):
            found[stage].append(difference)
        happening = {"forgetting": plain.renew, "wearer": plain.first.cell == CELLS - 1, "trust": plain.distrust < 0.9}
        happening |= {"alarm": plain.gains["alarm"].max() > 0.5, "shut out": not plain.mics.usable.all()}
        events |= {event for event, happens in happening.items() if happens}
    return found, events


@pytest.mark.parametrize(
    ("scene", "mics", "measured", "follow", "events"),
    [
        ("a switch with a turning head", SIX[:4], True, "conversation", {"forgetting", "trust"}),
        ("the wearer's voice, and an alarm", SIX, False, "look", {"wearer", "alarm"}),
        ("wind", SIX[:4], False, "conversation", {"shut out"}),
    ],
)
def test_every_stage_follows_the_specification(scene, mics, measured, follow, events):
    found, happened = compared(scene, mics, measured, follow)
    assert {stage: far for stage, values in found.items() if (far := np.quantile(values, OFTEN)) > NEAR} == {}
    assert events <= happened
