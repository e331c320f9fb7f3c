"""A shoebox room: image sources for the early reflections, then a diffuse tail.

Levels and times are relative to each source's direct sound at the head. The image sources are computed here because
pyroomacoustics takes a second to import, and a moving talker needs hundreds of rooms.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gazebeam.arrays.body import SPEED_OF_SOUND_M_S
from gazebeam.dsp.angles import unit_vectors
from gazebeam.scenes.settings import Place, Room
from gazebeam.types import Integer, Real

EARLY_S = 0.05
_WALL_GAP_M = 0.2
_DECAY = np.log(1e6)  # of energy, over T60


class Echoes(NamedTuple):
    arrival: Real  # (echoes, 3): unit vectors from the head towards each image source
    delay_s: Real
    gain: Real


class Shoebox:
    def __init__(self, room: Room) -> None:
        self.settings = room
        self._size_m = np.array(room.size_m)
        self._head_m = np.array(room.head_m)
        free_path_m = 2 / (1 / self._size_m).sum()
        # Eyring's: each reflection takes what the stated decay loses over a mean free path.
        self._reflection = np.exp(-_DECAY * free_path_m / (SPEED_OF_SOUND_M_S * room.t60_s) / 2)

    def echoes(self, azimuth_deg: float, place: Place) -> Echoes:
        """The early reflections of a source that faces the listener, while it is at this azimuth."""
        facing = -unit_vectors(azimuth_deg, place.elevation_deg)
        distance_m = self.distance_m(azimuth_deg, place)
        reach_m = distance_m + SPEED_OF_SOUND_M_S * EARLY_S
        cell, mirror = _mirrored_rooms(tuple(np.ceil(reach_m / self._size_m).astype(int)))
        source_m = self._head_m - distance_m * facing
        path_m = (cell + (mirror < 0)) * self._size_m + mirror * source_m - self._head_m
        length_m = np.sqrt(np.einsum("ij,ij->i", path_m, path_m))
        heard = np.flatnonzero(length_m <= reach_m)
        length_m = length_m[heard]
        arrival = path_m[heard] / length_m[:, None]
        pattern = 1 - place.directivity - place.directivity * (arrival * mirror[heard]) @ facing
        gain = pattern * self._reflection ** np.abs(cell[heard]).sum(axis=1) * distance_m / length_m
        return Echoes(arrival, (length_m - distance_m) / SPEED_OF_SOUND_M_S, gain)

    def distance_m(self, azimuth_deg: float, place: Place) -> float:
        """A source that would lie outside the room stands just inside the wall."""
        unit = unit_vectors(azimuth_deg, place.elevation_deg)
        room_m = np.where(unit > 0, self._size_m - self._head_m, self._head_m) - _WALL_GAP_M
        return min(place.distance_m, float((room_m / np.maximum(np.abs(unit), 1e-9)).min()))

    def tail_envelope(self, distance_m: float, directivity: float, rate: int) -> Real:
        """The late response's amplitude at each tap, with the energy that the image sources would have on average."""
        t60_s = self.settings.t60_s
        time_s = np.arange(round((EARLY_S + t60_s) * rate)) / rate
        radiated = (1 - directivity) ** 2 + directivity**2 / 3
        density = radiated * 4 * np.pi * SPEED_OF_SOUND_M_S * distance_m**2 / (self._size_m.prod() * rate)
        energy = density * np.exp(-_DECAY * (time_s + distance_m / SPEED_OF_SOUND_M_S) / t60_s) * (time_s > EARLY_S)
        return np.asarray(np.sqrt(energy, dtype=np.float32))


@lru_cache(maxsize=16)
def _mirrored_rooms(counts: Sequence[int]) -> tuple[Integer, Integer]:
    """The index (rooms, 3) of each image of the room up to these counts, and −1 for each axis that it mirrors."""
    cell = np.indices([2 * count + 1 for count in counts]).reshape(3, -1).T - counts
    cell = cell[cell.any(axis=1)]
    return cell, 1 - 2 * (cell % 2)
