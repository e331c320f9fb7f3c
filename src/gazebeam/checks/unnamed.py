"""What can be told of channels whose microphones have not been named."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from gazebeam.arrays.array import DEFAULT_MICS
from gazebeam.arrays.sphere import built_in_array
from gazebeam.checks.doubts import Doubt
from gazebeam.checks.gate import most_excerpts, read_excerpts
from gazebeam.checks.microphones import clipping_doubts, fault_doubts, fault_states, working_mics
from gazebeam.checks.pairing import closeness, pairing_doubts, two_aids
from gazebeam.checks.survey import Excerpt, Framing, Sound, Survey
from gazebeam.types import Real

_UNCLEAR = "unclear"
# For two channels: each guess, and the names that the audio must contradict for that guess to hold.
_GUESSES = {"both ears": DEFAULT_MICS[:2], "one ear's pair": DEFAULT_MICS[::2]}


class Unnamed(NamedTuple):
    doubts: list[Doubt]
    closeness: Real | None = None  # see `pairing.closeness`
    pairing: str = _UNCLEAR  # which channels share an aid, in words


def describe_unnamed(audio: Sound, rate: int, channels: int, kept: Collection[int]) -> Unnamed:
    """`kept` holds the indices of the channels that the user does not skip."""
    framing = Framing(rate)
    if not (excerpts := read_excerpts(audio, framing, most_excerpts(channels))):
        return Unnamed([])
    labels = [str(number) for number in range(1, channels + 1)]
    states = fault_states(excerpts, framing.frequencies_hz)
    doubts = fault_doubts(states, labels) + clipping_doubts(excerpts, labels)
    heard = closeness(np.array([excerpt.spectra for excerpt in excerpts]), framing.frequencies_hz)
    if heard is None or channels < 2:
        return Unnamed(doubts)
    mics = [channel for channel in working_mics(states) if channel in kept]
    return Unnamed(doubts, heard, _pairing(excerpts, framing, heard, mics))


def _pairing(excerpts: Sequence[Excerpt], framing: Framing, heard: Real, mics: list[int]) -> str:
    """Which of the channels with these indices share an aid."""
    numbers = [channel + 1 for channel in mics]
    if aid := two_aids(heard[np.ix_(mics, mics)]):
        own = [number for index, number in enumerate(numbers) if index in aid]
        others = [number for number in numbers if number not in own]
        return f"channels {own} on one ear, {others} on the other"
    if len(mics) == 2 and not any(excerpt.clipped[mics].any() for excerpt in excerpts):
        pair = [excerpt._replace(spectra=excerpt.spectra[:, mics]) for excerpt in excerpts]
        for guess, names in _GUESSES.items():
            if pairing_doubts(Survey.of(pair, framing, built_in_array(names), (1, 2)), names):
                return guess
    return _UNCLEAR
