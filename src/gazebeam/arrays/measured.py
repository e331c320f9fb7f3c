"""What any measured responses go through, whichever file they came from."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gazebeam.arrays.array import Array, side_signs
from gazebeam.dsp.angles import wrap_deg
from gazebeam.errors import InputError
from gazebeam.types import Real

MAX_LEVEL_SAMPLES = 2**26  # 360 directions of 16 microphones at 11,000 taps
PLAIN_SHADOW_DB = 3.0
_PLAIN_LEAD_S = 2e-4
_RATES = (8000, 768_000)
_ONSET_SHARE = 0.1  # of a response's peak
_BEFORE_ONSET_S = 0.001
_LEAD_HZ = np.arange(200, 1501, 50.0)
_LEADS_S = np.arange(-1e-3, 1e-3, 2e-5)
_FEWEST_FOR_FACING, _WIDEST_GAP_FOR_FACING_DEG = 5, 190.0
_UNEXPLAINED = 0.1  # of the delays' variance; responses that were fitted in magnitude only leave more
_ERRATIC = 0.25  # of that variance; real heads leave a few hundredths
_ACROSS_A_HEAD_M = 0.12  # microphones that are closer together need not show much delay
_FACING_DOUBTED_DEG = 7.5  # the usual step between directions
_FACING_ASIDE_DEG = 45.0


def require_sound(responses: Real, rate: int, source: str) -> None:
    usable = (np.abs(responses) < 1e30).all() and (np.abs(responses) > 1e-30).any(axis=-1).all()
    if not usable or not _RATES[0] <= rate <= _RATES[1]:
        raise InputError(
            f"{source} has empty or non-finite responses, or a rate outside 8 to 768 kHz. Export it again."
        )


def without_bulk_delay(responses: Real, rate: int) -> Real:
    magnitude = np.abs(responses)
    onset = (magnitude >= _ONSET_SHARE * magnitude.max(axis=(1, 2), keepdims=True)).any(axis=(0, 1)).argmax()
    return responses[..., max(0, int(onset) - round(_BEFORE_ONSET_S * rate)) :]


def left_advantage_db(responses: Real, azimuth_deg: Real) -> Real:
    """How much louder each microphone is for a source on the left than on the right."""
    return 2 * _lateral_slope(10 * np.log10((responses**2).sum(axis=-1)), azimuth_deg)


def _lateral_slope(values: Real, azimuth_deg: Real) -> Real:
    lateral = np.sin(np.radians(azimuth_deg))
    lateral -= lateral.mean()
    return np.asarray(lateral @ values / max(lateral @ lateral, 0.01))


def _left_lead_s(array: Array) -> Real:
    """For each direction, how much earlier sound reaches the left reference microphone than the right one."""
    left, right = array.transfer(_LEAD_HZ, 0.016)[:, array.references].swapaxes(0, 1)
    fits = (np.exp(1j * np.angle(left * right.conj())) @ np.exp(-2j * np.pi * np.outer(_LEAD_HZ, _LEADS_S))).real
    return np.asarray(_LEADS_S[fits.argmax(axis=1)])


class _Delays(NamedTuple):
    """The sine that fits the left ear's lead best. The lead goes as sin(azimuth − facing)."""

    largest_s: float
    facing_deg: float
    unexplained: float  # the share of the leads' variance that it leaves


def _fitted_delays(array: Array) -> _Delays | None:
    """None without two ears and half a circle of directions."""
    gaps_deg = array.gaps_deg
    if len(array.references) < 2 or len(gaps_deg) < _FEWEST_FOR_FACING or gaps_deg.max() > _WIDEST_GAP_FOR_FACING_DEG:
        return None
    azimuth = np.radians(array.azimuth_deg)
    waves = np.column_stack([np.sin(azimuth), np.cos(azimuth), np.ones(len(azimuth))])
    lead_s = _left_lead_s(array)
    sine_s, cosine_s, _ = fit = np.linalg.lstsq(waves, lead_s)[0]
    unexplained = np.var(lead_s - waves @ fit) / max(np.var(lead_s), 1e-20)
    return _Delays(np.hypot(sine_s, cosine_s), np.degrees(np.arctan2(-cosine_s, sine_s)), unexplained)


def _lacks_delays(array: Array) -> bool:
    """Whether the delays between the ears were removed or scrambled."""
    if array.generic or not (delays := _fitted_delays(array)):
        return False
    apart_m = 0.0 if array.positions_m is None else np.ptp(array.positions_m[array.references, 1])
    return delays.unexplained > _ERRATIC or (delays.largest_s < _PLAIN_LEAD_S and not 0 < apart_m < _ACROSS_A_HEAD_M)


def signs_of_mirroring(array: Array) -> list[str]:
    """Whether sound is plainly "louder" or "earlier" at the ear that faces away from it."""
    sides = side_signs(array.mics)
    advantage_db = (sides * left_advantage_db(array.responses, array.azimuth_deg))[sides != 0]
    signs = ["louder"] if len(advantage_db) and (advantage_db < -PLAIN_SHADOW_DB).all() else []
    lagging = len(array.references) == 2 and _lateral_slope(_left_lead_s(array), array.azimuth_deg) < -_PLAIN_LEAD_S
    return [*signs, "earlier"] if lagging and not _lacks_delays(array) else signs


def with_sides_swapped(array: Array) -> Array:
    """The same receivers in the same order, each taken to be on the other side."""
    other = {"left": "right", "right": "left"}
    mics = tuple(f"{other.get(side, side)}-{place}" for side, _, place in (mic.partition("-") for mic in array.mics))
    return replace(array, mics=mics, positions_m=None if array.positions_m is None else array.positions_m * [1, -1, 1])


def facing_deg(array: Array) -> float:
    """The azimuth that the head faces by the delays between its ears, or 0 where they cannot show it."""
    delays = _fitted_delays(array)
    if not delays or delays.largest_s < _PLAIN_LEAD_S or delays.unexplained > _UNEXPLAINED:
        return 0.0
    askew_deg = 0.0  # on glasses, the two microphones need not lie abreast
    if array.positions_m is not None:
        ahead_m, left_m, _ = np.subtract(*array.positions_m[array.references])
        askew_deg = np.degrees(np.arctan2(-ahead_m, left_m)) if left_m > 0 else 0.0
    return float(wrap_deg(delays.facing_deg - askew_deg))


def orientation_doubts(array: Array, positive: str = "left", ahead_deg: float = 0.0) -> list[str]:
    """Stop at an array that is mirrored or faces aside. Doubt one that is turned a little, or whose delays cannot tell.

    The responses cannot show why they are mirrored, and the wrong correction passes every check and keeps the wrong
    talker. So the message asks for the fact that decides it. The azimuths were read with `positive` and `ahead_deg`,
    and the messages give angles as the source counts them.
    """
    turn_deg = facing_deg(array)
    source_deg = wrap_deg(ahead_deg + (turn_deg if positive == "left" else -turn_deg))
    finding = f"By the delays between its ears, the head in {array.name} faces {source_deg:.0f}°, not {ahead_deg:g}°"
    if _FACING_ASIDE_DEG < abs(turn_deg) < 180 - _FACING_ASIDE_DEG:
        raise InputError(
            f"{finding}. Find out from whoever measured it which azimuth is straight ahead and to which side they "
            "count, and give `gazebeam array import` those with --ahead-deg and --positive."
        )
    if signs := signs_of_mirroring(array):
        other = "right" if positive == "left" else "left"
        raise InputError(
            f"{array.name} is mirrored: sound is {' and '.join(signs)} at the ear that faces away from it. The "
            "responses cannot show why, and a wrong guess keeps the wrong talker, so find out from whoever measured "
            f"it. If its first microphone really is {array.mics[0]}, its azimuths count to the {other}, or else from "
            f"behind: import it with --positive {other}, or else with --ahead-deg 180. If that microphone is on the "
            "other side, import it with --swap-sides. `gazebeam array import --help` explains these."
        )
    if abs(turn_deg) > _FACING_DOUBTED_DEG:
        return [
            f"{finding}, so beams will miss by the difference. If it was turned while it was measured, give "
            "`gazebeam array import` the azimuth that it faced with --ahead-deg."
        ]
    if _lacks_delays(array):
        return [
            f"The delays between the ears in {array.name} do not follow the direction, as when responses were fitted "
            "in magnitude or made minimum-phase. Beams across both ears will then miss real talkers. Use responses "
            "with their measured delays, or the built-in head."
        ]
    return []
