"""Watching the microphones: which of them are usable, and how far their gains are off.

Below 500 Hz, sound is equally loud at the microphones of one aid, wherever it comes from. A lasting difference there
is therefore an error of gain, and 2 dB of it would undo a beam. A much larger difference, in sound that no other
microphone hears, is wind.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gazebeam.dsp.faults import DEAD, FAULT_BAND_HZ, WORKING, find_faults
from gazebeam.dsp.jit import subkernel
from gazebeam.dsp.simd.planes import padded
from gazebeam.dsp.simd.vectors import correlation
from gazebeam.methods.attend.grid import BINS
from gazebeam.methods.attend.parameters import Parameters, power_ratio, rate
from gazebeam.types import Complex, Integer, Real

_LOW_BAND = np.isin(np.arange(padded(8)), range(2, 8)).astype(np.float32)  # a weight for the first bins: 125 to 440 Hz
_WHOLE_BAND = np.ones(BINS, np.float32)
_MEASURED_TOLERANCE = 0.025  # nepers, 0.2 dB
_TINY = 1e-20


class Microphones(NamedTuple):
    """Each field has a value for each microphone, unless it says otherwise."""

    partners: Integer  # the reference on its side
    last_resort: Real  # 1 if it is used only when fewer than two others are fit
    fault_band: Real  # (bins,): 1 where faults are sought
    covariance: Real  # (mics, mics) over that band
    faults: Integer
    low_covariance: Real  # (mics, mics) at low pitch
    windy_s: Real  # for how long it will still count as in wind
    usable: Real  # 1, or 0 if it is dead, a copy or in wind
    levels: Real  # its power over all bins
    usual_difference: Real  # of its log level from its partner's, over all directions
    tolerance: Real  # how far from that is no error
    error_sum: Real  # the weighted sum of its errors
    error_weight: Real
    corrections: Real  # factors for its signal: 0 if it is not usable


def start_microphones(
    partners: Sequence[int], last_resort: Sequence[bool], ring: Complex, hz: Real, modelled: bool
) -> Microphones:
    """`ring` is the transfer functions of all level directions, (directions, mics, bins)."""
    mics = len(partners)
    levels = np.log(np.linalg.norm(ring[..., : len(_LOW_BAND)] * _LOW_BAND, axis=-1) + _TINY)
    differences = levels - levels[:, partners]
    spread = differences.std(axis=0)
    fault_band = np.zeros(BINS, np.float32)
    fault_band[slice(*np.searchsorted(hz, FAULT_BAND_HZ))] = 1
    return Microphones(
        partners=np.array(partners),
        last_resort=np.array(last_resort, float),
        fault_band=fault_band,
        covariance=np.zeros((mics, mics)),
        faults=np.full(mics, WORKING),
        low_covariance=np.zeros((mics, mics)),
        windy_s=np.zeros(mics),
        usable=np.ones(mics),
        levels=np.zeros(mics),
        usual_difference=differences.mean(axis=0),
        tolerance=spread + 1e-3 if modelled else 1.5 * spread + _MEASURED_TOLERANCE,
        error_sum=np.zeros(mics),
        error_weight=np.zeros(mics),
        corrections=np.ones(mics),
    )


@subkernel
def is_silent(x: Real) -> bool:
    """Digital silence, which teaches nothing."""
    total = 0.0
    for m in range(len(x)):
        total += correlation(x[m], x[m], _WHOLE_BAND).real
    return bool(total == 0)


@subkernel
def check(mics: Microphones, x: Real, parameters: Parameters, hop_s: float) -> bool:
    """Bring `mics.usable` up to date, and return whether it has changed."""
    share = rate(hop_s, parameters.mic_level_s)
    for m in range(len(x)):
        mics.levels[m] += share * (correlation(x[m], x[m], _WHOLE_BAND).real + _TINY - mics.levels[m])
        for n in range(m + 1):
            mics.covariance[m, n] += share * (correlation(x[m], x[n], mics.fault_band).real - mics.covariance[m, n])
            low = correlation(x[m], x[n], _LOW_BAND).real
            mics.low_covariance[m, n] += share * (low - mics.low_covariance[m, n])
            mics.low_covariance[n, m] = mics.low_covariance[m, n]
    find_faults(mics.covariance, mics.faults)
    if _only_wind_is_heard(mics, parameters):  # then the weak ones are sheltered, and hear a quiet moment
        for m in range(len(x)):
            if mics.faults[m] == DEAD and mics.covariance[m, m] > 0:
                mics.faults[m] = WORKING
    sheltered = _find_wind(mics, parameters, hop_s)
    fit = 0
    for m in range(len(x)):
        fit += mics.faults[m] == WORKING and mics.windy_s[m] == 0 and not mics.last_resort[m]
    changed = False
    for m in range(len(x)):
        usable = mics.faults[m] == WORKING and (mics.windy_s[m] == 0 or m == sheltered)
        usable &= fit < 2 or not mics.last_resort[m]
        changed |= usable != mics.usable[m]
        mics.usable[m] = usable
        mics.corrections[m] = (mics.corrections[m] or 1) * usable
    return changed


@subkernel
def _hears_alone(low: Real, mic: int, parameters: Parameters) -> bool:
    """Whether no other microphone has the same sound at low pitch."""
    alone = True
    for other in range(len(low)):
        alone &= other == mic or low[mic, other] ** 2 <= parameters.wind_coherence * low[mic, mic] * low[other, other]
    return alone


@subkernel
def _only_wind_is_heard(mics: Microphones, parameters: Parameters) -> bool:
    """Whether two or more microphones work, and each of them hears a rumble of its own."""
    low = mics.low_covariance
    working = rumbling = 0
    for m in range(len(low)):
        if mics.faults[m] == WORKING:
            working += 1
            rumbling += low[m, m] > parameters.rumble_share * mics.levels[m] and _hears_alone(low, m, parameters)
    return rumbling == working >= 2


@subkernel
def _find_wind(mics: Microphones, parameters: Parameters, hop_s: float) -> int:
    """Bring `mics.windy_s` up to date, and return the working microphone that is quietest at low pitch."""
    low = mics.low_covariance
    sheltered = -1
    for m in range(len(low)):
        if mics.faults[m] == WORKING and (sheltered < 0 or low[m, m] < low[sheltered, sheltered]):
            sheltered = m
    for m in range(len(low)):
        windy = low[m, m] > power_ratio(parameters.wind_db) * low[sheltered, sheltered]
        windy &= _hears_alone(low, m, parameters)
        mics.windy_s[m] = parameters.wind_hold_s if windy else max(mics.windy_s[m] - hop_s, 0)
    return sheltered


@subkernel
def count_usable(mics: Microphones) -> int:
    count = 0
    for usable in mics.usable:
        count += int(usable)
    return count


@subkernel
def bare_floor(mics: Microphones, usual: float, parameters: Parameters) -> float:
    """The share of the bare microphones that stays in the output."""
    in_wind = False
    for windy_s in mics.windy_s:
        in_wind |= windy_s > 0
    if count_usable(mics) < 2:  # one microphone makes no beam
        return 1.0
    return max(usual, parameters.wind_bare_share * in_wind)


@subkernel
def stand_in(mics: Microphones, mic: int) -> int:
    """The microphone itself if it is usable, or else another of its aid, or else any that is."""
    found = mic
    for other in range(len(mics.usable)):
        nearer = mics.partners[other] == mics.partners[mic] != mics.partners[found]
        if mics.usable[other] and (nearer or not mics.usable[found]):
            found = other
    return found


@subkernel
def calibrate(mics: Microphones, x: Real, parameters: Parameters, hop_s: float) -> None:
    """Bring `mics.corrections` up to date. Only frames in which a pair hears the same sound count."""
    for m in range(len(x)):
        partner = mics.partners[m]
        own_power = correlation(x[m], x[m], _LOW_BAND).real + _TINY
        partner_power = correlation(x[partner], x[partner], _LOW_BAND).real + _TINY
        cross = correlation(x[m], x[partner], _LOW_BAND)
        coherence = (cross.real**2 + cross.imag**2) / (own_power * partner_power)
        weight = coherence**16 * mics.usable[m] * mics.usable[partner]
        keep = 1 - weight * rate(hop_s, parameters.gain_error_s)
        difference = 0.5 * np.log(own_power / partner_power)
        mics.error_sum[m] = keep * mics.error_sum[m] + weight * (difference - mics.usual_difference[m])
        mics.error_weight[m] = keep * mics.error_weight[m] + weight
        error = mics.error_sum[m] / (mics.error_weight[m] + parameters.gain_prior_s / hop_s + _TINY)
        beyond_tolerance = min(max(abs(error) / mics.tolerance[m] - 1, 0), 1)
        mics.corrections[m] = mics.usable[m] * np.exp(-error * beyond_tolerance)
