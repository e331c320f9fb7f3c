"""The one way to all doubts about a recording."""

from collections.abc import Sequence

import numpy as np

from gazebeam.arrays.array import Array
from gazebeam.arrays.matching import SKIP
from gazebeam.checks.arguments import checked_audio
from gazebeam.checks.array import array_doubts
from gazebeam.checks.directions import find_directions
from gazebeam.checks.doubts import Doubt
from gazebeam.checks.front_rear import FRONT_AND_REAR, front_rear_doubts
from gazebeam.checks.gaze import radians_doubts, range_doubts, time_doubts
from gazebeam.checks.microphones import clipping_doubts, fault_doubts, fault_states, working_mics
from gazebeam.checks.mirror import mirror_doubts
from gazebeam.checks.pairing import pairing_doubts
from gazebeam.checks.polarity import polarity_doubts
from gazebeam.checks.survey import Excerpt, Framing, Sound, Survey, spread
from gazebeam.checks.timing import timing_doubts
from gazebeam.gaze.track import Gaze
from gazebeam.types import Real

_MOST_EXCERPTS = 120  # of a second each; mirrored gaze in loud noise takes this many
_MOST_CHANNEL_EXCERPTS = 480  # which bounds the memory of large arrays
_WIRING_EXCERPTS = 20  # or a third of all, if that is more
_OF_NOISE = "noise: "  # before a doubt's kind, so that a live session still tells of the same fault in its input
GAZE_LAG_S = 0.3  # by which the eyes follow a new talker


def find_doubts(
    audio: Sound,
    rate: int,
    array: Array,
    gaze: Gaze | None = None,
    *,
    named: Sequence[str] | None = None,
    noise: Real | None = None,
) -> list[Doubt]:
    """Every doubt about audio that has a channel for each of the array's microphones, its gaze and its noise.

    `named` is the user's own list of channels, if some of them were skipped. At most two minutes are read, in
    excerpts from all over the audio.
    """
    doubts = time_doubts(gaze, len(audio) / rate) + range_doubts(gaze.azimuth_deg) if gaze else []
    if any(doubt.certain for doubt in doubts):
        gaze = None  # its angles belong to other moments
    framing = Framing(rate)
    excerpts = read_excerpts(audio, framing, most_excerpts(len(array.mics)), gaze)
    doubts += judge_excerpts(excerpts, framing, array, named, gaze.azimuth_deg if gaze else None)
    told = {_OF_NOISE + doubt.kind for doubt in doubts}  # a fault of the rig shows in both, and is named once
    return doubts + [doubt for doubt in noise_doubts(noise, rate, array, named) if doubt.kind not in told]


def noise_doubts(noise: Real | None, rate: int, array: Array, named: Sequence[str] | None = None) -> list[Doubt]:
    """About the channels of a recording of the noise alone, if there is one."""
    if noise is None:
        return []
    framing = Framing(rate)
    excerpts = read_excerpts(noise, framing, most_excerpts(len(array.mics)))
    same_rig = "The noise must be recorded with the same microphones as the audio, in the same order."
    return [
        Doubt(_OF_NOISE + doubt.kind, f"In the recording of the noise: {doubt.message} {same_rig}", doubt.certain)
        for doubt in judge_excerpts(excerpts, framing, array, named, None)
        if doubt.kind != FRONT_AND_REAR  # noise may well come from behind
    ]


def gaze_doubts(gaze: Gaze) -> list[Doubt]:
    """About gaze that comes without audio. None of these is certain."""
    return time_doubts(gaze, None) + radians_doubts(gaze.azimuth_deg)


def most_excerpts(channels: int) -> int:
    return min(_MOST_EXCERPTS, -(-_MOST_CHANNEL_EXCERPTS // channels))


def read_excerpts(audio: Sound, framing: Framing, most: int, gaze: Gaze | None = None) -> list[Excerpt]:
    """Evenly spread, and none if the audio is shorter than a segment."""
    segment = framing.segment_samples
    length = min(framing.excerpt_samples, len(audio) // segment * segment)
    if not length:
        return []
    starts = spread(len(audio) // length, most) * length
    time_s = (starts[:, None] + np.arange(segment // 2, length, segment)) / framing.rate + GAZE_LAG_S
    gaze_deg = gaze.at(time_s)[0] if gaze else np.full(time_s.shape, np.nan)
    gaze_deg[~np.isfinite(gaze_deg)] = np.nan
    return [
        framing.excerpt(checked_audio(audio[start : start + length], framing.rate, start=start), start, angles_deg)
        for start, angles_deg in zip(starts.tolist(), gaze_deg, strict=True)
    ]


def judge_excerpts(
    excerpts: Sequence[Excerpt], framing: Framing, array: Array, named: Sequence[str] | None, gaze_deg: Real | None
) -> list[Doubt]:
    """The doubts that need no clock. `gaze_deg` is all of the gaze's samples, if there is gaze."""
    if not excerpts:
        return [] if gaze_deg is None else radians_doubts(gaze_deg)
    named = named or array.mics
    labels = channel_labels(array, named)
    states = fault_states(excerpts, framing.frequencies_hz)
    doubts = fault_doubts(states, labels) + clipping_doubts(excerpts, labels)
    working = working_mics(states)
    survey = Survey.of(excerpts, framing, array, _channels(named)).only(working) if len(working) > 1 else None
    wiring = _wiring_doubts(survey.thinned(max(_WIRING_EXCERPTS, len(excerpts) // 3)), named) if survey else []
    if gaze_deg is None:
        return doubts + wiring
    by_segment_deg = np.concatenate([excerpt.gaze_deg for excerpt in excerpts])
    directions = find_directions(survey) if survey and not wiring else None
    if radians := radians_doubts(gaze_deg, directions, by_segment_deg):
        return doubts + wiring + radians
    mirrored = mirror_doubts(directions, by_segment_deg) if directions else []
    return doubts + wiring + mirrored + array_doubts(array, by_segment_deg)


def channel_labels(array: Array, named: Sequence[str] | None) -> list[str]:
    """Such as "2 (left-rear)", for each microphone."""
    return [f"{number} ({mic})" for number, mic in zip(_channels(named or array.mics), array.mics, strict=True)]


def _channels(named: Sequence[str]) -> list[int]:
    return [number for number, name in enumerate(named, 1) if name != SKIP]


def _wiring_doubts(survey: Survey, named: Sequence[str]) -> list[Doubt]:
    """Only the first kind that is found, because each check takes for granted what those before it have tested."""
    return (
        timing_doubts(survey)
        or pairing_doubts(survey, named)
        or polarity_doubts(survey)
        or front_rear_doubts(survey, named)
    )
