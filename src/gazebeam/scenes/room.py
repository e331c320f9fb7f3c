"""A shoebox room: image sources for the early reflections, then a diffuse tail.

Levels and times are relative to each source's direct sound at the head.
"""

from typing import NamedTuple

import numpy as np

from gazebeam.arrays.sphere import AZIMUTH_DEG, SPEED_OF_SOUND_M_S
from gazebeam.dsp.angles import nearest, unit_vectors
from gazebeam.dsp.convolution import add_echoes, convolve, cross_fade
from gazebeam.scenes.head import Head
from gazebeam.scenes.settings import Room
from gazebeam.types import Integer, Real

EARLY_S = 0.05
_STEPS_A_PLACE = 5  # a moving source's reflections are found anew every so many steps
_WALL_GAP_M = 0.2
_MOUTH_M = 0.15
_DECAY = np.log(1e6)  # of energy, over T60


class Sources(NamedTuple):
    signals: Real  # (sources, samples)
    azimuth_deg: Real  # (sources, steps), in the room
    distance_m: float
    directivity: float


class Echoes(NamedTuple):
    direction: Integer  # on AZIMUTH_DEG
    delay_s: Real
    gain: Real


class Shoebox:
    def __init__(self, room: Room, head: Head) -> None:
        self._room, self._head = room, head
        self._size_m, self._head_m = np.array(room.size_m), np.array(room.head_m)
        self._volume_m3 = float(self._size_m.prod())
        free_path_m = 2 / (1 / self._size_m).sum()
        # Eyring's: each reflection takes what the stated decay loses over a mean free path.
        self._reflection = np.exp(-_DECAY * free_path_m / (SPEED_OF_SOUND_M_S * room.t60_s) / 2)
        self._diffusion = head.diffusion()

    def reflect(self, sources: Sources, yaw_deg: Real, rng: np.random.Generator) -> tuple[Real, Real]:
        """What the room adds, as (mics, samples): within `direct_s` of the direct sound, and later."""
        distances_m = (self._within_walls_m(track[0], sources.distance_m) for track in sources.azimuth_deg)
        tail = self._diffuse(sources.signals, [self._tail(metres, sources.directivity, rng) for metres in distances_m])
        if np.ptp(yaw_deg) or np.ptp(sources.azimuth_deg, axis=1).any():
            soon, later = (self._hear(half, yaw_deg) for half in np.split(self._buses(sources), 2))
            return soon, later + tail
        # Nothing moves, so the reflections of a click serve for the whole signal.
        click = np.eye(1, round(EARLY_S * self._head.rate) + 2, dtype=np.float32)
        buses = [self._buses(sources._replace(signals=click, azimuth_deg=track[None])) for track in sources.azimuth_deg]
        soon, later = (
            convolve(sources.signals, self._head.responses_to(half, AZIMUTH_DEG - yaw_deg[0]))
            if half.any()
            else 0 * tail
            for half in np.split(np.array(buses), 2, axis=1)
        )
        return soon, later + tail

    def _buses(self, sources: Sources) -> Real:
        """What arrives from each direction within `direct_s`, and then from each direction after that."""
        buses = np.zeros((2 * len(AZIMUTH_DEG), sources.signals.shape[1]), np.float32)
        for signal, track_deg in zip(sources.signals, sources.azimuth_deg, strict=True):
            for start, part, azimuth_deg in self._pieces(signal, track_deg):
                echoes = self.echoes(azimuth_deg, sources.distance_m, sources.directivity)
                bus = echoes.direction + len(AZIMUTH_DEG) * (echoes.delay_s > self._room.direct_s)
                add_echoes(buses, part, bus, start + np.rint(echoes.delay_s * self._head.rate).astype(int), echoes.gain)
        return buses

    def reflect_wearer(self, voice: Real, rng: np.random.Generator) -> Real:
        return self._diffuse(voice[None], [self._tail(_MOUTH_M, 0, rng)])

    def echoes(self, azimuth_deg: float, distance_m: float, directivity: float) -> Echoes:
        """The early reflections of a source that faces the listener."""
        facing = -unit_vectors(azimuth_deg, 0)
        distance_m = self._within_walls_m(azimuth_deg, distance_m)
        reach_m = distance_m + SPEED_OF_SOUND_M_S * EARLY_S
        counts = np.ceil(reach_m / self._size_m).astype(int)
        cell = np.indices(2 * counts + 1).reshape(3, -1).T - counts  # the mirrored rooms
        mirror = 1 - 2 * (cell % 2)
        source_m = self._head_m - distance_m * facing
        path_m = (cell + cell % 2) * self._size_m + mirror * source_m - self._head_m
        length_m = np.linalg.norm(path_m, axis=1)
        heard = (length_m <= reach_m) & cell.any(axis=1)
        cell, mirror, length_m, unit = cell[heard], mirror[heard], length_m[heard], (path_m / length_m[:, None])[heard]
        pattern = 1 - directivity - directivity * (unit * mirror) @ facing
        gain = pattern * self._reflection ** np.abs(cell).sum(axis=1) * distance_m / length_m
        # A raised or lowered reflection comes from the level direction with the same interaural delay.
        level_deg = np.degrees(np.arctan2(unit[:, 1], np.copysign(np.hypot(unit[:, 0], unit[:, 2]), unit[:, 0])))
        return Echoes(nearest(AZIMUTH_DEG, level_deg), (length_m - distance_m) / SPEED_OF_SOUND_M_S, gain)

    def _within_walls_m(self, azimuth_deg: float, distance_m: float) -> float:
        """A source that would lie outside the room stands just inside the wall."""
        unit = unit_vectors(azimuth_deg, 0)
        room_m = np.where(unit > 0, self._size_m - self._head_m, self._head_m) - _WALL_GAP_M
        return min(distance_m, float((room_m / np.maximum(np.abs(unit), 1e-9)).min()))

    def _pieces(self, signal: Real, track_deg: Real) -> list[tuple[int, Real, float]]:
        """A signal as overlapping parts, each with its first sample and one place."""
        if not np.ptp(track_deg):
            return [(0, signal, track_deg[0])]
        hop = _STEPS_A_PLACE * self._head.hop
        padded, fade = np.pad(signal, (hop, 2 * hop)), cross_fade(hop)
        places_deg = np.append(track_deg[::_STEPS_A_PLACE], track_deg[-1])[: len(signal) // hop + 2]
        return [((n - 1) * hop, padded[n * hop : (n + 2) * hop] * fade, place) for n, place in enumerate(places_deg)]

    def _hear(self, buses: Real, yaw_deg: Real) -> Real:
        used = buses.any(axis=1)
        if not used.any():
            return np.zeros((len(self._head.array.mics), buses.shape[1]), np.float32)
        return self._head.hear(buses[used], AZIMUTH_DEG[used, None] - yaw_deg)

    def _tail(self, distance_m: float, directivity: float, rng: np.random.Generator) -> Real:
        """Independent noises, (mics, taps), with the energy that the image sources would have on average."""
        rate, t60_s = self._head.rate, self._room.t60_s
        time_s = np.arange(round((EARLY_S + t60_s) * rate)) / rate
        radiated = (1 - directivity) ** 2 + directivity**2 / 3
        density = radiated * 4 * np.pi * SPEED_OF_SOUND_M_S * distance_m**2 / (self._volume_m3 * rate)
        energy = density * np.exp(-_DECAY * (time_s + distance_m / SPEED_OF_SOUND_M_S) / t60_s) * (time_s > EARLY_S)
        tail: Real = rng.standard_normal((len(self._diffusion), len(time_s)), np.float32) * np.sqrt(energy, dtype="f4")
        return tail

    def _diffuse(self, signals: Real, tails: list[Real]) -> Real:
        return convolve(convolve(signals, np.array(tails)), self._diffusion)
