"""Synthetic heads that differ from the built-in one about as much as people do."""

from collections.abc import Sequence

import numpy as np

from gazebeam.arrays.array import DEFAULT_MICS, Array
from gazebeam.arrays.sphere import (
    AZIMUTH_DEG,
    SPEED_OF_SOUND_M_S,
    array_from_transfer,
    mic_directions,
    response_frequencies_hz,
    sphere_transfer,
)
from gazebeam.dsp.angles import unit_vectors
from gazebeam.types import Complex, Real

_PINNA_SCATTERERS = 4
_HARMONICS = 3
_RESONANCES = 3


def random_head(rng: np.random.Generator, mics: Sequence[str] = DEFAULT_MICS) -> Array:
    """A sphere of random size, with aids moved about, an uneven outline, pinnae, shoulders and unequal microphones."""
    radius_m, roughness = rng.uniform(0.072, 0.1), rng.uniform(0.3, 1.3)
    hz, arrival = response_frequencies_hz(), unit_vectors(AZIMUTH_DEG, rng.normal(0, 4))
    places = mic_directions(mics, radius_m, rng.uniform(0.009, 0.018))
    shift = rng.normal([0.05, 0, 0.03], [0.12, 0, 0.1])  # of both aids, ahead and up
    transfer = np.empty((len(AZIMUTH_DEG), len(mics), len(hz)), complex)
    for side in sorted({mic.split("-")[0] for mic in mics}):
        own = np.array([mic.startswith(side) for mic in mics])
        aid = places[own] + shift + rng.normal(0, 0.03, 3) + rng.normal(0, 0.012, (own.sum(), 3))
        aid /= np.linalg.norm(aid, axis=1, keepdims=True)
        smooth = sphere_transfer(arrival @ aid.T, hz, radius_m, rng.uniform(1, 3))
        transfer[:, own] = smooth * _outline(hz, roughness, rng) * _echoes(radius_m * aid, arrival, hz, roughness, rng)
    return array_from_transfer(mics, transfer * _microphones(len(mics), hz, rng), "a random head")


def _microphones(count: int, hz: Real, rng: np.random.Generator) -> Complex:
    """How microphones of one make differ: in gain, in their low cut-off, and by resonances of port and housing."""
    spread, s = rng.uniform(0, 1), 1j * np.maximum(hz, 30)
    cut_off_hz = rng.uniform(50, 120)
    response = (s + cut_off_hz) / (s + cut_off_hz * np.exp(rng.normal(0, 0.2 * spread, (count, 1))))
    for _ in range(_RESONANCES):
        centre_hz, sharpness = 2 ** rng.uniform(9, 13, (count, 1)), rng.uniform(1, 4, (count, 1))
        response *= 1 + rng.normal(0, 0.25 * spread, (count, 1)) / (1 + sharpness * (s / centre_hz + centre_hz / s))
    return np.asarray(response * 10 ** (rng.normal(0, 0.4, (count, 1)) / 20))


def _outline(hz: Real, roughness: float, rng: np.random.Generator) -> Complex:
    """A head is no sphere: delay and level at one ear wander smoothly with direction. (directions, 1, bins)."""

    def wander() -> Real:
        order = np.arange(1, _HARMONICS + 1)
        waves = np.cos(np.radians(AZIMUTH_DEG[:, None]) * order + rng.uniform(0, 2 * np.pi, _HARMONICS))
        return np.asarray((waves @ (rng.normal(0, roughness, _HARMONICS) / np.sqrt(order)))[:, None, None])

    level_db = sum(1.2 * wander() * np.exp(-0.5 * np.log2((hz + 1) / centre) ** 2) for centre in (1500, 4000, 9000))
    outline: Complex = 10 ** (level_db / 20) * np.exp(-2j * np.pi * hz * 15e-6 * wander())
    return outline


def _echoes(mics_m: Real, arrival: Real, hz: Real, roughness: float, rng: np.random.Generator) -> Complex:
    """Small scatterers beside one ear's microphones, and a shoulder below them. (directions, mics, bins)."""
    centre_m = mics_m.mean(axis=0)
    pinna_m = centre_m + unit_vectors(*rng.uniform([[-180], [-60]], [[180], [20]], (2, _PINNA_SCATTERERS))) * (
        rng.uniform(0.015, 0.035, (_PINNA_SCATTERERS, 1))
    )
    scatterers = [(place_m, 0.004, rng.uniform(2000, 6000), 20_000) for place_m in pinna_m]
    scatterers.append((centre_m * [1, 1.5, 1] - [0.02, 0, rng.uniform(0.13, 0.2)], 0.025, 500, 3000))
    total = np.ones((len(arrival), len(mics_m), len(hz)), complex)
    for place_m, size_m, low_hz, high_hz in scatterers:
        offset_m = place_m - mics_m
        distance_m = np.linalg.norm(offset_m, axis=1)
        delay_s = (distance_m - arrival @ offset_m.T) / SPEED_OF_SOUND_M_S
        lobes = rng.normal(0, 0.7) + arrival @ rng.normal(0, 0.7, 3)
        gain = roughness * lobes[:, None] * size_m / np.maximum(distance_m, 0.015)
        band = 1j * hz / (low_hz + 1j * hz) * high_hz / (high_hz + 1j * hz)
        total += gain[..., None] * band * np.exp(-2j * np.pi * delay_s[..., None] * hz)
    return total
