"""An array modelled from its microphones' coordinates, as on a pair of glasses."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.polynomial import legendre

from gazebeam.arrays.array import Array, check_mics, has_side, side_signs
from gazebeam.arrays.body import SPEED_OF_SOUND_M_S
from gazebeam.arrays.sphere import (
    AZIMUTH_DEG,
    array_from_transfer,
    check_radius,
    response_frequencies_hz,
)
from gazebeam.dsp.angles import unit_vectors
from gazebeam.files.tables import find_header, read_table
from gazebeam.types import Real

_METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_REACH_M = (0.04, 0.25)  # from the head's centre


def build_array(path: Path, radius_m: float) -> Array:
    """From a table of name, x_m, y_m and z_m (or _cm, _mm): ahead, to the left and up from the head's centre."""
    unit = next((unit for unit in _METRES if find_header(path, ("name", f"x_{unit}"))), "m")
    table = read_table(path, ("name", *(f"{axis}_{unit}" for axis in "xyz")))
    positions_m = _METRES[unit] * np.column_stack([table.filled_numbers(f"{axis}_{unit}") for axis in "xyz"])
    names = [name.lower() for name in table.texts("name")]
    for row, (name, position_m, sign) in enumerate(zip(names, positions_m, side_signs(names), strict=True)):
        if not has_side(name) or "," in name:
            raise table.error(row, f"'{name}' must start with left-, right- or centre-, and have no comma.")
        if not _REACH_M[0] <= (distance_m := np.linalg.norm(position_m)) <= _REACH_M[1]:
            raise table.error(row, f"{name} is {distance_m:g} m from the head's centre. Check the unit and the origin.")
        if position_m[1] * sign < 0:
            raise table.error(row, f"{name} is on the other side. y is positive to the left.")
    check_mics(names, names, path.name)
    return beside_sphere(names, positions_m, radius_m, path.name)


def beside_sphere(mics: Sequence[str], positions_m: Real, radius_m: float, name: str) -> Array:
    """Plane waves and what a rigid sphere scatters of them. A microphone inside the sphere moves to its surface.

    p = e^(jkr·cos θ) − Σₙ (2n + 1)·jⁿ·Pₙ(cos θ)·hₙ(kr)·jₙ′(ka)/hₙ′(ka)
    """
    from scipy.special import spherical_jn, spherical_yn

    check_radius(radius_m)
    distance_m = np.linalg.norm(positions_m, axis=1)
    cosines = unit_vectors(AZIMUTH_DEG, 0) @ (positions_m / distance_m[:, None]).T
    wavenumber = 2 * np.pi * response_frequencies_hz()[1:] / SPEED_OF_SOUND_M_S
    ka = wavenumber * radius_m
    kr = np.maximum(distance_m, radius_m)[:, None] * wavenumber
    n = np.arange(int(ka.max()) + 15)[:, None, None]
    bessel_slope = spherical_jn(n, ka, derivative=True)
    hankel_slope = bessel_slope - 1j * spherical_yn(n, ka, derivative=True)
    hankel = spherical_jn(n, kr) - 1j * spherical_yn(n, kr)
    terms = (2 * n + 1) * 1j**n * bessel_slope * hankel / hankel_slope
    scattered = np.einsum("dmn,nmk->dmk", legendre.legvander(cosines, len(n) - 1), terms)
    pressure = np.exp(1j * kr * cosines[..., None]) - scattered
    array = array_from_transfer(mics, np.pad(pressure, ((0, 0), (0, 0), (1, 0)), constant_values=1), name)
    return replace(array, generic=True, positions_m=positions_m)
