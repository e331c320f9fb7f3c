"""attend's microphones, noise matrices, transfer functions and beams. Shapes are as in attend.py."""

from types import SimpleNamespace

import numpy as np

from gazebeam.dsp.faults import DEAD, FAULT_BAND_HZ, WORKING, find_faults
from gazebeam.methods.attend.grid import CELLS, RING, WEARER
from reference.common import (
    BLOCKS,
    LOW,
    by_distrust,
    from_db,
    inner,
    outer,
    rate,
    solve,
    unit_diagonal,
)


class Microphones:
    """Which are usable, and the corrections of their gains."""

    def __init__(self, p, hop_s, hz, dictionary, partners, last_resort, modelled):
        self.p, self.hop_s, self.partners = p, hop_s, np.array(partners)
        self.last_resort = np.array(last_resort)
        self.fault_band = (hz >= FAULT_BAND_HZ[0]) & (hz < FAULT_BAND_HZ[1])
        levels = np.log(np.linalg.norm(dictionary[:RING, LOW], axis=1))
        differences = levels - levels[:, partners]
        self.usual = differences.mean(axis=0)
        self.tolerance = differences.std(axis=0) + 1e-3 if modelled else 1.5 * differences.std(axis=0) + 0.025
        self.levels, self.windy_s, self.error_sum, self.error_weight = np.zeros((4, len(partners)))
        self.broad, self.low = np.zeros((2, len(partners), len(partners)))
        self.usable = np.ones(len(partners), bool)
        self.gains = np.ones(len(partners))

    def check(self, x):
        p, share = self.p, rate(self.hop_s, self.p.mic_level_s)
        self.levels += share * ((np.abs(x) ** 2).sum(axis=0) - self.levels)
        self.broad += share * (outer(x[self.fault_band]).sum(axis=0).real - self.broad)
        self.low += share * (outer(x[LOW]).sum(axis=0).real - self.low)
        find_faults(self.broad, faults := np.zeros(len(self.levels), int))
        power = np.diag(self.low)
        alone = (self.low**2 > p.wind_coherence * np.outer(power, power)).sum(axis=1) <= 1
        rumbling = (alone & (power > p.rumble_share * self.levels))[faults == WORKING]
        if len(rumbling) >= 2 and rumbling.all():  # beside wind, a weak microphone is sheltered and not dead
            faults[(faults == DEAD) & (np.diag(self.broad) > 0)] = WORKING
        sheltered = np.where(faults == WORKING, power, np.inf).argmin()
        windy = (power > from_db(p.wind_db) * power[sheltered]) & alone
        self.windy_s = np.where(windy, p.wind_hold_s, np.maximum(self.windy_s - self.hop_s, 0))
        self.usable = (faults == WORKING) & ((self.windy_s == 0) | (np.arange(len(power)) == sheltered))
        if ((faults == WORKING) & (self.windy_s == 0) & ~self.last_resort).sum() >= 2:
            self.usable &= ~self.last_resort

    def calibrate(self, x):
        power = (np.abs(x[LOW]) ** 2).sum(axis=0) + 1e-20
        coherence = np.abs(inner(x[LOW].T, x[LOW, self.partners].T)) ** 2 / (power * power[self.partners])
        weight = coherence**16 * self.usable * self.usable[self.partners]
        keep = 1 - weight * rate(self.hop_s, self.p.gain_error_s)
        self.error_sum = keep * self.error_sum + weight * (np.log(power / power[self.partners]) / 2 - self.usual)
        self.error_weight = keep * self.error_weight + weight
        error = self.error_sum / (self.error_weight + self.p.gain_prior_s / self.hop_s)
        self.gains = np.exp(-error * np.clip(np.abs(error) / self.tolerance - 1, 0, 1))

    @property
    def corrections(self):
        return self.gains * self.usable

    def stand_in(self, mic):
        usable = np.flatnonzero(self.usable)
        return min(usable, key=lambda other: (other != mic, self.partners[other] != self.partners[mic]))


class Noise:
    """The noise's shape in space, over the last seconds and the last syllable, and its level."""

    def __init__(self, p, hop_s, dictionary):
        self.p, self.hop_s = p, hop_s
        self.eye = np.eye(dictionary.shape[-1])
        self.diffuse = unit_diagonal(outer(dictionary[:RING]).sum(axis=0)) + p.diffuse_loading * self.eye
        self.blocks = np.zeros((BLOCKS, *self.diffuse.shape), complex)
        self.blocks[0] = p.start_s / hop_s * self.diffuse
        self.fast = self.blocks[0].copy()
        self.level = np.zeros(len(self.diffuse))
        self.learned = 0

    def matrix(self, kind, usable, distrust):
        """Γ, and the same with its loading."""
        p, slow = self.p, unit_diagonal(self.blocks.sum(axis=0))
        if kind == "diffuse":
            matrix, distrust = self.diffuse, 1
        else:
            learned = slow if kind == "slow" else (1 - p.fast_share) * slow + p.fast_share * unit_diagonal(self.fast)
            matrix = learned + by_distrust(p, f"{kind}_shrinkage", distrust) * self.diffuse
        matrix = matrix + 1e3 * np.diag(~usable)
        return matrix, matrix + by_distrust(p, "loading", distrust) * self.eye

    def bound_level(self, heard, frame):
        """`heard` is xᴴΓ⁻¹x over the number of microphones."""
        if frame < round(self.p.start_s / self.hop_s):
            self.level += (heard - self.level) / (frame + 1)
        self.level = np.maximum(self.level, from_db(-self.p.level_depth_db) * heard + 1e-20)

    def weigh(self, heard, speech):
        """Each bin's weight as noise. The level moves too."""
        p, quiet = self.p, (1 - speech) ** 2
        weight = quiet / (self.level + heard)
        share = np.maximum(quiet + p.level_creep, p.level_fall * np.clip(2 - 2 * heard / self.level, 0, 1))
        towards = np.minimum(heard, from_db(p.level_leap_db) * self.level)
        self.level = self.level + rate(self.hop_s, p.noise_level_s) * share * (towards - self.level)
        return weight

    @property
    def present(self):
        return self.learned // round(self.p.slow_noise_s / BLOCKS / self.hop_s) % BLOCKS

    def learn(self, x, weight):
        product, block = weight[:, None, None] * outer(x), self.present
        self.blocks[block] += product
        self.fast = (1 - rate(self.hop_s, self.p.fast_noise_s)) * self.fast + product
        self.learned += 1
        if self.present != block:
            self.blocks[self.present] = self.p.least_diffuse_s / self.hop_s / BLOCKS * self.diffuse

    def forget(self):
        start = self.p.start_s / self.hop_s * self.diffuse
        self.blocks *= self.p.rival_kept
        self.blocks[self.present] += start
        self.fast = self.p.rival_kept * self.fast + start


class Steering:
    """d = d₀ + Σ(cΣ + Γ)⁻¹ρ for each cell. The last row of the sums is for all level directions together."""

    def __init__(self, p, hop_s, hz, dictionary, partners):
        self.p, self.hop_s, self.given = p, hop_s, dictionary
        self.phases = dictionary / np.abs(dictionary)
        growth = (hz[:, None, None] / 4000) ** 2
        of_aid = np.minimum(p.aid_error + p.aid_error_at_4_khz * growth, p.aid_error_at_4_khz)
        of_mic = np.minimum(p.mic_error + p.mic_error_at_4_khz * growth, p.mic_error_at_4_khz)
        self.variances = np.equal.outer(partners, partners) * of_aid + np.eye(len(partners)) * of_mic
        self.errors = np.zeros((CELLS + 1, *dictionary.shape[1:]), complex)
        self.certainty = np.zeros((CELLS + 1, len(hz), 1))

    def learn(self, aim, weight, x, y, usable):
        weight, y = aim.probability * weight[:, None], y[:, None]
        error = weight * usable * (x - self.given[aim.cell] * y) * y.conj() / self.phases[aim.cell]
        keep = 1 - aim.probability * rate(self.hop_s, self.p.steering_memory_s)
        rows = [WEARER] if aim.cell == WEARER else [aim.cell, CELLS]
        self.errors[rows] = keep * self.errors[rows] + error
        self.certainty[rows] = keep * self.certainty[rows] + weight * np.abs(y) ** 2

    def estimate(self, cell, noise, distrust):
        """d, ρ and c."""
        p, given = self.p, self.given[cell]
        error, certainty = self.errors[cell] * self.phases[cell], self.certainty[cell].copy()
        if cell != WEARER:
            error = error + p.anywhere_share * self.errors[CELLS] * self.phases[cell]
            certainty = certainty + p.anywhere_share * self.certainty[CELLS]
            for other in (cell + np.array([-1, 1])) % RING:
                theirs = self.errors[other] * self.phases[other] + self.certainty[other] * (self.given[other] - given)
                error = error + p.neighbour_share * distrust * theirs
                certainty = certainty + p.neighbour_share * distrust * self.certainty[other]
        prior = by_distrust(p, "error_share", distrust) * self.variances * outer(given)
        solved = solve(certainty[..., None] * prior + noise + 1e-5 * np.eye(given.shape[1]), error)
        return given + (prior @ solved[..., None])[..., 0], error, certainty[:, 0]


def mvdr(noise, d):
    """w = Γ⁻¹d/q, with the array gain q = dᴴΓ⁻¹d."""
    solved = solve(noise, d)
    gain = inner(d, solved).real
    return SimpleNamespace(d=d, w=solved / gain[:, None], gain=gain)
