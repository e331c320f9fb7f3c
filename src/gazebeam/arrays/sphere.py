"""The built-in head: microphones on a rigid sphere."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np
from numpy.polynomial import legendre

from gazebeam.arrays.array import DEFAULT_MICS, MIC_NAMES, Array, check_mics, roll_off, side_signs
from gazebeam.arrays.body import SPEED_OF_SOUND_M_S, typical_body
from gazebeam.dsp.angles import unit_vectors
from gazebeam.errors import InputError
from gazebeam.types import Complex, Real

NAME = "the built-in head"
RADIUS_M = 0.0875
SPACING_M = 0.014
AZIMUTH_DEG = np.arange(-180, 180, 7.5)

_RATE = 48_000
_TAPS = 256
_LEAD_S = 0.0015  # before the wave would reach the centre, so that the responses are causal
SOURCE_DISTANCE_M = 1.5
_EAR_AZIMUTH_DEG = 95.0  # ear canals lie a little behind the head's centre
_AID_AZIMUTH_DEG, _AID_ELEVATION_DEG = 100.0, 15.0  # an aid sits above and behind the canal
_MOUTH_M, _MOUTH_ELEVATION_DEG = 0.11, -25.0  # from the centre


def built_in_array(
    mics: Sequence[str] = DEFAULT_MICS, *, radius_m: float = RADIUS_M, spacing_m: float = SPACING_M
) -> Array:
    """A rigid sphere with the named microphones; `spacing_m` lies between an aid's front and rear one."""
    check_mics(mics, MIC_NAMES, NAME.capitalize())
    check_radius(radius_m)
    if not 0.002 <= spacing_m <= 0.05:
        raise InputError(f"The microphone spacing must be 0.002 to 0.05 m, not {spacing_m:g}.")
    array = array_from_transfer(mics, _level_transfer(tuple(mics), radius_m, spacing_m), NAME)
    return replace(array, generic=True, model=partial(_on_a_body, mic_directions(mics, radius_m, spacing_m), radius_m))


def _on_a_body(directions: Real, radius_m: float, azimuth_deg: Real, elevation_deg: Real, hz: Real) -> Complex:
    arrival = unit_vectors(azimuth_deg, elevation_deg)
    sphere = sphere_transfer(arrival @ directions.T, hz, radius_m, SOURCE_DISTANCE_M)
    return sphere * typical_body(radius_m * directions, arrival, hz)


@lru_cache(maxsize=16)
def _level_transfer(mics: tuple[str, ...], radius_m: float, spacing_m: float) -> Complex:
    cosines = unit_vectors(AZIMUTH_DEG, 0) @ mic_directions(mics, radius_m, spacing_m).T
    return sphere_transfer(cosines, response_frequencies_hz(), radius_m, SOURCE_DISTANCE_M)


def check_radius(radius_m: float) -> None:
    if not 0.04 <= radius_m <= 0.15:
        raise InputError(f"The head's radius must be 0.04 to 0.15 m, not {radius_m:g}.")


def response_frequencies_hz() -> Real:
    return np.fft.rfftfreq(_TAPS, 1 / _RATE)


def array_from_transfer(mics: Sequence[str], transfer: Complex, name: str) -> Array:
    """An array from modelled transfer functions on AZIMUTH_DEG and `response_frequencies_hz`."""
    hz = response_frequencies_hz()
    responses = np.fft.irfft(transfer * roll_off(hz) * np.exp(-2j * np.pi * hz * _LEAD_S))
    return Array(tuple(mics), AZIMUTH_DEG, responses, _RATE, name)


def mic_directions(mics: Sequence[str], radius_m: float = RADIUS_M, spacing_m: float = SPACING_M) -> Real:
    """Unit vectors (mics, 3) from the centre to each microphone. One with another name counts as a middle one."""
    half_deg = np.degrees(spacing_m / 2 / (radius_m * np.cos(np.radians(_AID_ELEVATION_DEG))))
    middle = (_AID_AZIMUTH_DEG, _AID_ELEVATION_DEG)
    places = {
        "front": (_AID_AZIMUTH_DEG - half_deg, _AID_ELEVATION_DEG),
        "rear": (_AID_AZIMUTH_DEG + half_deg, _AID_ELEVATION_DEG),
        "canal": (_EAR_AZIMUTH_DEG, 0.0),
    }
    azimuth_deg, elevation_deg = np.array([places.get(mic.split("-")[1], middle) for mic in mics]).T
    return unit_vectors(azimuth_deg * side_signs(mics), elevation_deg)


def mouth_transfer(mics: Sequence[str], frequencies_hz: Real) -> Complex:
    """How the wearer's own voice differs from a talker straight ahead, (mics, frequencies), at about the same level."""
    directions = mic_directions(mics)
    mouth = sphere_transfer(directions @ unit_vectors(0, _MOUTH_ELEVATION_DEG), frequencies_hz, RADIUS_M, _MOUTH_M)
    ahead = sphere_transfer(directions[:, 0], frequencies_hz, RADIUS_M, SOURCE_DISTANCE_M)
    ratio: Complex = mouth / ahead / np.abs(mouth[:, 0]).mean()
    return ratio


def sphere_transfer(cosines: Real, frequencies_hz: Real, radius_m: float, distance_m: float) -> Complex:
    """Pressure on a rigid sphere over the free-field pressure at its centre, (*cosines.shape, frequencies).

    H = −(r/ka²)·e^(jkr)·Σₙ (2n + 1)·Pₙ(cos θ)·hₙ(kr)/hₙ′(ka), with θ the angle between source and microphone and
    hₙ the outgoing spherical Hankel function. Ratios of successive hₙ stay finite where hₙ itself overflows.
    """
    terms = _sphere_series(tuple(frequencies_hz.tolist()), radius_m, distance_m)
    polynomials = legendre.legvander(np.ravel(cosines), len(terms) - 1)
    return np.reshape((polynomials @ terms.view(float)).view(complex), (*np.shape(cosines), -1))


@lru_cache(maxsize=8)
def _sphere_series(frequencies_hz: tuple[float, ...], radius_m: float, distance_m: float) -> Complex:
    """The factor of each Legendre polynomial, (orders, frequencies)."""
    wavenumber = 2 * np.pi * np.maximum(frequencies_hz, 1e-3) / SPEED_OF_SOUND_M_S
    ka, kr = wavenumber * radius_m, wavenumber * distance_m
    step_a: Complex = 1 / ka + 1j  # h₁/h₀
    step_r: Complex = 1 / kr + 1j
    ratio: Complex = np.exp(1j * ka) / ka  # (r/ka²)·e^(jkr)·h₀(kr)/h₀(ka)
    terms: list[Complex] = []
    for n in range(int(ka.max()) + 30):
        terms.append((2 * n + 1) * ratio / (step_a - n / ka))
        ratio = ratio * step_r / step_a
        step_a, step_r = (2 * n + 3) / ka - 1 / step_a, (2 * n + 3) / kr - 1 / step_r
    return np.array(terms)
