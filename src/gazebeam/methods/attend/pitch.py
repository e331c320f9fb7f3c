"""The pitch of the first talker, and how far each bin repeats at it. In babble, this tells a voice from the rest.

If a sound repeats after a period τ, a frame y is the last one y′ turned by a phase: y = y′·exp(−jω(τ − hop)). So with
z = y·y′* over the noise's power, Re z·exp(jω(τ − hop)) is large in every bin that the voice has to itself.
"""

from typing import NamedTuple

import numpy as np

from gazebeam.dsp.jit import subkernel
from gazebeam.dsp.simd.layers import AT_ONCE, dense, pack_dense
from gazebeam.dsp.simd.planes import aligned, to_planes, zeros
from gazebeam.dsp.simd.vectors import copy, multiply_conjugate
from gazebeam.dsp.state import Fields
from gazebeam.methods.attend.beams import Beam
from gazebeam.methods.attend.grid import BINS, PERIODS_S, PITCH_BINS
from gazebeam.methods.attend.parameters import Parameters, power_ratio, rate
from gazebeam.types import Real

_PERIODS = len(PERIODS_S)


class Found(Fields):
    period: int  # its place in PERIODS_S


class Pitch(NamedTuple):
    turns: Real  # exp(jω(τ − hop)): (periods, bins)
    search: tuple[Real, float]  # the same below PITCH_BINS, packed to give Re Σ u·turn for every period at once
    frames: Real  # y′ and y
    pairs: Real  # z: (1, bins)
    votes: Real  # u, which is z with its size limited: the real parts and then the imaginary ones
    support: Real  # for each period, the running mean of Re Σ u·turn
    found: Found
    scratch: Real


def start_pitch(hz: Real, hop_s: float) -> Pitch:
    turns = np.exp(2j * np.pi * np.outer(PERIODS_S - hop_s, hz))
    searched = (turns * (hz > 0))[:, :PITCH_BINS]
    return Pitch(
        turns=aligned(to_planes(turns, BINS)),
        search=pack_dense(np.hstack([searched.real, -searched.imag]), bias=np.zeros((_PERIODS, 1))),
        frames=zeros(2, 2, BINS),
        pairs=zeros(1, 2, BINS),
        votes=zeros(2 * PITCH_BINS),
        support=zeros(_PERIODS),
        found=Found.numbers(),
        scratch=zeros(_PERIODS + AT_ONCE),
    )


@subkernel
def find_pitch(pitch: Pitch, beam: Beam, noise_level: Real, parameters: Parameters, hop_s: float) -> None:
    """Take in the beam's frame. Then `pairs`, `support` and `found` are new."""
    frames, z = pitch.frames, pitch.pairs[0]
    copy(frames[1:], frames[:1])
    for k in range(BINS):
        to_snr = np.sqrt(beam.bins.array_gain[k] / noise_level[k])
        frames[1, 0, k] = to_snr * beam.output[0, k]
        frames[1, 1, k] = to_snr * beam.output[1, k]
    multiply_conjugate(frames[1:], frames[:1], pitch.pairs)

    half_vote = np.float32(power_ratio(parameters.salient_snr_db))
    for k in range(PITCH_BINS):
        limit = half_vote + np.sqrt(z[0, k] ** 2 + z[1, k] ** 2)
        pitch.votes[k] = z[0, k] / limit
        pitch.votes[PITCH_BINS + k] = z[1, k] / limit
    dense(*pitch.search, pitch.votes, pitch.scratch)

    share = np.float32(rate(hop_s, parameters.pitch_s))
    best = 0
    for period in range(_PERIODS):
        pitch.support[period] += share * (pitch.scratch[period] - pitch.support[period])
        if pitch.support[period] > pitch.support[best]:
            best = period
    pitch.found.period = best


@subkernel
def measure_periodicity(pitch: Pitch, periodic: Real, paired: Real) -> None:
    """In each bin, Re z·turn for the period that was found, and |z|, which is the most that it could be."""
    z, turn = pitch.pairs[0], pitch.turns[pitch.found.period]
    for k in range(BINS):
        periodic[k] = z[0, k] * turn[0, k] - z[1, k] * turn[1, k]
        paired[k] = np.sqrt(z[0, k] ** 2 + z[1, k] ** 2)
