"""Whether an aid's front and rear microphones are swapped.

Sound from ahead reaches the front one about 50 µs sooner. Each time-frequency cell of speech is classed by that delay
as coming from ahead, from behind or from neither, and the classes are counted in segments of a quarter of a second.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gazebeam.arrays.array import side_of
from gazebeam.checks.directions import Directions, direction_support, find_directions
from gazebeam.checks.doubts import Doubt
from gazebeam.checks.survey import BAND_BINS, SEGMENT_FRAMES, Survey, unit
from gazebeam.dsp.angles import nearest, wrap_deg
from gazebeam.types import Mask, Real

FRONT_AND_REAR = "front and rear"  # the kind of these doubts

_BAND_HZ = (700.0, 3500.0)  # below this, the microphones' own phases differ as much as the delay does
_PLACES = ("front", "middle", "rear")
_ALONG_DEG = 40.0  # sound from further aside reaches an aid's microphones almost at once
_LEAST_DELAY_S = 15e-6  # 5 mm
_LEAD = (0.35, 2.5)  # of the array's own delay, for a cell to count as coming from ahead or behind
_SAME_PHASE = 0.7  # radians, between the ears' phase difference in a cell and that of the segment's direction
_LOOKED_AT_DEG = 12.0
_LEAST_CELLS = 6  # for a segment to count; steady noise gives two or three
_LEAST_SEGMENTS = 7
_MANY_SEGMENTS = 12
_LEAST_BANDS = 0.35  # the share of them that must hold evidence, which an alarm's tones do not give
# The shares of the evidence that make a doubt. No sound gives the aids opposite orders, but a rival may stand behind.
_CROSSED = 0.75
_SURELY_CROSSED = 0.88
_BEHIND = 0.92
# With one aid, so many segments with so many cells from ahead show that someone speaks there.
_GLIMPSE_CELLS = 8
_LEAST_GLIMPSES = 4
# With two, the least clarity of a voice. Less is asked of one in front, since glimpses of it clear the recording.
_GLIMPSED = 1.5
_HEARD = 2.0
_WIDEST_DEG = 50.0  # from straight behind, for a voice that gaze vouches for
_LEAST_LOOKED_AT = 10  # segments
# What babble and rivals may give in front, as a share of the voices behind.
_GLIMPSES_AT_THE_LOOK = 0.2
_GLIMPSES_ANYWHERE = 0.05


class _Evidence(NamedTuple):
    segments: int
    share: float


class _Aid(NamedTuple):
    front: int
    rear: int
    ahead: Mask  # (segments, frames, bins): the cells that reach the front microphone first
    behind: Mask


def front_rear_doubts(survey: Survey, named: Sequence[str]) -> list[Doubt]:
    """`named` is the user's list of channels."""
    aids = [aid for side in ("left", "right") if (aid := _find_aid(survey, side))]
    if not aids:
        return []
    directions = find_directions(survey)
    speech = _segmented(survey.standing_out[..., survey.bins(_BAND_HZ)])
    ahead = speech & np.logical_and.reduce([aid.ahead for aid in aids])
    behind = speech & np.logical_and.reduce([aid.behind for aid in aids])
    if len(aids) == 2 and directions:
        along = _fitting(survey, directions.best_deg)
        crossed = [speech & along & one.behind & other.ahead for one, other in (aids, aids[::-1])]
        segments, share = _weigh(crossed[0] | crossed[1], along & (ahead | behind))
        if share > _CROSSED:
            swapped = aids[int(np.count_nonzero(crossed[1]) > np.count_nonzero(crossed[0]))]
            certain = share > _SURELY_CROSSED and segments >= _MANY_SEGMENTS
            return [_one_swapped(survey, swapped, named, certain=certain)]
    if _talkers_behind(survey, ahead, behind, directions):
        message = (
            "The talkers seem to be behind the wearer, where beams would remove them. If they were really "
            f"in front, the front and rear microphones are swapped: give --mics {_exchanged(survey, aids, named)}."
        )
        return [Doubt(FRONT_AND_REAR, message)]
    return []


def _find_aid(survey: Survey, side: str) -> _Aid | None:
    array = survey.array
    mics = [array.mics.index(name) for place in _PLACES if (name := f"{side}-{place}") in array.mics]
    frontal = np.abs(array.azimuth_deg) <= _ALONG_DEG / 2
    if len(mics) < 2 or not frontal.any():
        return None
    front, rear = mics[0], mics[-1]
    bins, bands = survey.bins(_BAND_HZ), survey.bands(_BAND_HZ)
    delays_s = np.angle(survey.expected_cross(front, rear)[:, bands]) / (2 * np.pi * survey.band_hz[bands])
    ahead_s = np.median(delays_s[frontal])
    # A measured array's channels may differ by a delay that does not depend on the direction.
    dorsal = np.abs(array.azimuth_deg) >= 180 - _ALONG_DEG / 2
    common_s = (ahead_s + np.median(delays_s[dorsal])) / 2 if dorsal.any() else 0.0
    if ahead_s - common_s < _LEAST_DELAY_S:
        return None
    radians_per_s = 2 * np.pi * survey.frequencies_hz[bins]
    phase = _segmented(np.angle(survey.phase_differences(front, rear, bins)))
    offset = (radians_per_s * common_s).astype(np.float32)
    lead = (phase - offset) / (radians_per_s * (ahead_s - common_s)).astype(np.float32)
    return _Aid(front, rear, (lead > _LEAD[0]) & (lead < _LEAD[1]), (lead < -_LEAD[0]) & (lead > -_LEAD[1]))


def _fitting(survey: Survey, azimuth_deg: Real) -> Mask:
    """The cells that come from their segment's azimuth or its image behind. None do if it is unknown or far aside."""
    left, right = survey.array.references
    expected = survey.expected_cross(left, right)[:, survey.bands(_BAND_HZ)]
    turn = unit(expected[nearest(survey.array.azimuth_deg, azimuth_deg)]).conj().astype(np.complex64)
    turn[~(np.abs(azimuth_deg) <= _ALONG_DEG)] = 0
    heard = _segmented(survey.phase_differences(left, right, survey.bins(_BAND_HZ)))
    return np.asarray((heard * np.repeat(turn, BAND_BINS, axis=1)[:, None]).real > np.cos(_SAME_PHASE))


def _by_segment(cells: Mask) -> Real:
    return np.asarray(np.count_nonzero(cells.reshape(len(cells), -1), axis=1))


def _segmented(cells: Real) -> Real:
    return cells.reshape(-1, SEGMENT_FRAMES, cells.shape[-1])


def _weigh(cells: Mask, others: Mask, least_cells: int = _LEAST_CELLS) -> _Evidence:
    """In how many segments some cells prevail over others, and the lesser of their shares of cells and of segments."""
    counts = _by_segment(cells)
    other_counts = _by_segment(others)
    segments = np.count_nonzero((counts >= least_cells) & (counts > 2 * other_counts))
    if segments < _LEAST_SEGMENTS or not _in_many_bands(cells, others):
        return _Evidence(0, 0.0)
    other_segments = np.count_nonzero((other_counts >= _LEAST_CELLS) & (other_counts > 2 * counts))
    share = min(counts.sum() / (counts.sum() + other_counts.sum()), segments / (segments + other_segments))
    return _Evidence(int(segments), float(share))


def _in_many_bands(cells: Mask, others: Mask) -> bool:
    return bool(np.mean(_by_band(cells) > 2 * _by_band(others) + 1) >= _LEAST_BANDS)


def _by_band(cells: Mask) -> Real:
    return np.asarray(cells.sum(axis=(0, 1)).reshape(-1, BAND_BINS).sum(axis=1))


def _talkers_behind(survey: Survey, ahead: Mask, behind: Mask, directions: Directions | None) -> bool:
    """Whether the wearer's talkers seem to be behind them, and are hardly ever glimpsed in front."""
    gaze_deg = wrap_deg(survey.gaze_deg.ravel())
    if directions is None:
        return _nearly_all_behind(ahead, behind & ~(np.abs(gaze_deg) > 90)[:, None, None])
    known = np.isnan(gaze_deg).mean() < 0.5
    glimpsed, heard = _voices(survey, ahead, behind)
    heard *= np.abs(directions.azimuth_deg) <= (_WIDEST_DEG if known else _ALONG_DEG)
    speaking = heard.any(axis=1)
    if not _in_many_bands(behind[speaking], ahead[speaking]):
        return False
    if not known:  # then anyone in front could be the wearer's talker
        return _outweighed(glimpsed, heard, _MANY_SEGMENTS, _GLIMPSES_ANYWHERE)
    looked_at = np.abs(directions.azimuth_deg - gaze_deg[:, None]) <= _LOOKED_AT_DEG
    return _outweighed(glimpsed * looked_at, heard * looked_at, _LEAST_LOOKED_AT, _GLIMPSES_AT_THE_LOOK)


def _voices(survey: Survey, ahead: Mask, behind: Mask) -> tuple[Real, Real]:
    """(segments, directions): the clarity of a voice in each frontal direction, and in its image behind. 0 is none.

    Babble and reverberation give cells on both sides, but only a voice gives many whose phases fit one direction.
    Clarity is that support over what chance gives, which is about the root of the number of cells.
    """
    front, back = (direction_support(survey, cells, _BAND_HZ) for cells in (ahead, behind))
    glimpsed = front / np.sqrt(_by_segment(ahead) + 2)[:, None]
    heard = back / np.sqrt(_by_segment(behind) + 2)[:, None]
    return glimpsed * ((glimpsed > _GLIMPSED) & (front > back)), heard * ((heard > _HEARD) & (back > 2 * front))


def _outweighed(glimpsed: Real, heard: Real, least_segments: int, most_share: float) -> bool:
    """By each segment's clearest voice."""
    ahead, behind = glimpsed.max(axis=1), heard.max(axis=1)
    return bool(np.count_nonzero(behind) >= least_segments and ahead.sum() <= most_share * behind.sum())


def _nearly_all_behind(ahead: Mask, behind: Mask) -> bool:
    """For one aid, which cannot tell the wearer's talkers from others."""
    segments, share = _weigh(behind, ahead, 2 * _LEAST_CELLS)
    glimpses = np.count_nonzero(_by_segment(ahead) >= _GLIMPSE_CELLS)
    return bool(share > _BEHIND and segments >= _MANY_SEGMENTS and glimpses < _LEAST_GLIMPSES)


def _one_swapped(survey: Survey, aid: _Aid, named: Sequence[str], *, certain: bool) -> Doubt:
    side = side_of(survey.array.mics[aid.front])
    message = (
        "The front and rear microphones of one aid are swapped: speech that one aid hears from ahead, the other hears "
        f"from behind. If the talkers were mostly in front, it is the {side} aid: give --mics "
        f"{_exchanged(survey, [aid], named)}."
    )
    return Doubt(FRONT_AND_REAR, message, certain)


def _exchanged(survey: Survey, aids: Sequence[_Aid], named: Sequence[str]) -> str:
    names = list(named)
    for aid in aids:
        front, rear = survey.channels[aid.front] - 1, survey.channels[aid.rear] - 1
        names[front], names[rear] = names[rear], names[front]
    return ",".join(names)
