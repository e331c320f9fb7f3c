"""attend's tracker: the fit to each cell, the network's inputs, and the choice of talkers."""

from types import SimpleNamespace

import numpy as np
from scipy.special import expit, softmax

from gazebeam.methods.attend.grid import CELLS, DIRECTIONS_DEG, FIT_EDGES, RING, STEP_DEG, WEARER
from reference.common import (
    FIT_BANDS,
    TINY,
    inner,
    rate,
    soft_log,
    solve,
    wrapped,
)


class Fit:
    """s = |uᴴz|², the share of a bin that fits a cell. u and z are d₀ and x, whitened and brought to unit length."""

    def __init__(self, noise, dictionary):
        self.factor = np.linalg.cholesky(noise[: FIT_EDGES[-1]])
        self.cells = self.whitened(dictionary)

    def whitened(self, vector):
        white = solve(self.factor, vector[..., : FIT_EDGES[-1], :])
        return white / np.sqrt(inner(white, white).real[..., None] + TINY)

    def shares(self, z):
        return np.abs(inner(self.cells, z)) ** 2


def by_fit_band(values):
    """The mean over the first axis, which is frames, and over each band of the last."""
    return np.moveaxis(np.add.reduceat(values.mean(axis=0), FIT_EDGES[:-1], axis=-1) / np.diff(FIT_EDGES), -1, 0)


def on_ring(values):
    """With a zero for the wearer."""
    return np.append(values[:RING], 0)


class CellFeatures:
    """The tracker's inputs, as two mappings from their names."""

    def __init__(self, p, step_s):
        self.p, self.step_s = p, step_s
        self.means = {}
        self.log_level = None
        self.known_s = 0

    def mean(self, name, value, time_constant_s, moves=True):
        old = self.means.get(name, 0 * value)
        self.means[name] = old + moves * rate(self.step_s, time_constant_s) * (value - old)
        return self.means[name]

    def of_sound(self, evidence, salience, level, yaw_deg):
        p, cells, whole = self.p, {}, {}
        for kind, by_band in evidence.items():
            for band, fit in zip(FIT_BANDS, by_band, strict=True):
                in_room = np.interp(np.arange(RING) - yaw_deg / STEP_DEG, np.arange(RING), fit[:RING], period=RING)
                relative = np.append(in_room, fit[WEARER]) / fit[:RING].mean()
                cells[f"{kind}_fit_{band}"] = 6 * soft_log(np.maximum(relative, 0.05))
                whole[f"mean_{kind}_fit_{band}"] = np.log(4 * fit[:RING].mean() + 0.01) / 2
            now = np.mean([cells[f"{kind}_fit_{band}"] for band in FIT_BANDS[1:]], axis=0)
            recent = self.mean(f"{kind}_fit", now, p.recent_fit_s)
            leading = 1 / (1 + (8 * (recent.max() - recent)) ** 2)
            activity = self.mean(f"{kind}_activity", leading * min(recent.max(), 2), p.activity_s)
            cells[f"{kind}_lead"] = 2 * leading
            cells[f"{kind}_activity"] = 2 * np.sqrt(np.maximum(activity, 0))
            ring = recent[:RING]
            cells[f"{kind}_peak"] = on_ring(3 * (ring - (np.roll(ring, 3) + np.roll(ring, -3)) / 2))
        cells["lasting_peak"] = 1.5 * self.mean("peak", cells["diffuse_peak"], p.lasting_peak_s)
        whole |= {f"salience_{band}": 4 * value - 1.5 for band, value in zip(FIT_BANDS, salience, strict=True)}
        self.log_level = self.log_level or np.log(level)
        self.log_level += rate(self.step_s, p.loudness_s) * (np.log(level) - self.log_level)
        whole["loudness"] = np.clip(np.log(level) - self.log_level, -3, 3)
        return cells, whole

    def of_gaze(self, sound, gaze_deg, yaw_deg):
        p, known = self.p, np.isfinite(gaze_deg)
        self.known_s += known * self.step_s
        from_head_deg = np.abs(wrapped(DIRECTIONS_DEG - yaw_deg))
        from_gaze_deg = wrapped(DIRECTIONS_DEG - yaw_deg - gaze_deg) if known else np.full(RING, 180)
        near = on_ring(np.maximum(1 - (from_gaze_deg / p.gaze_width_deg) ** 2, 0) ** 3 + 1e-9)
        around = on_ring(np.maximum(1 - (from_gaze_deg / p.gaze_reach_deg) ** 2, 0) ** 3)
        long_s = min(p.acquaintance_s, self.known_s)
        look_sounds = (np.sqrt(around) * sound["diffuse_peak"]).max()
        against = look_sounds * np.maximum(sound["diffuse_peak"], 0) * (1 - np.sqrt(around))
        cells = {
            "frontal": on_ring(1 - from_head_deg / 90),
            "ahead": on_ring(np.maximum(2 - from_head_deg / 30, 0)),
            "is_wearer": np.arange(CELLS) == WEARER,
            "gaze_exact": 2 * near,
            "gaze_now": 2 * around**0.5,
            "gaze_glance": 2 * self.mean("glance", near, min(p.glance_s, self.known_s)) ** 0.5,
            "gaze_turn": 2 * self.mean("turn", near, min(p.turn_s, self.known_s), known) ** 0.25,
            "gaze_acquaintance": 2 * self.mean("acquaintance", near, long_s, known) ** 0.25,
            "met": 2 * self.mean("met", around * sound["noise_lead"], long_s, known) ** 0.5,
            "against_look": 2 * self.mean("against", against, p.against_look_s) ** 0.5,
        }
        whole = {
            "gaze_known": known,
            "gaze_known_long": min(self.known_s, 6) / 3,
            "gaze_known_short": min(self.known_s, 1) ** 0.5,
            "look_sounds": look_sounds,
        }
        return cells, whole


class Turns:
    """Who takes turns, and who talks across others."""

    def __init__(self, p, step_s):
        self.p, self.step_s = p, step_s
        self.talk_s = self.lately = self.before = 0

    def describe(self, sounding):
        """From the last step's probability that any voice sounds in each cell."""
        ring = np.broadcast_to(sounding, RING + 1)[:RING]
        here = np.minimum(np.roll(ring, 1) + ring + np.roll(ring, -1), 1)
        elsewhere = np.clip(ring.sum() - here, 0, 1)
        talk_s = min(ring.sum(), 1) * self.step_s
        self.talk_s += talk_s
        now = np.array([here * elsewhere, (1 - here) * elsewhere])
        self.lately += rate(talk_s, min(self.p.together_s, self.talk_s) + 1e-9) * (now - self.lately)
        self.before += rate(talk_s, min(self.p.activity_s, self.talk_s) + 1e-9) * (self.lately - self.before)
        on_ring = {
            "together_lately": 3 * self.lately[0],
            "together_before": 4 * self.before[0],
            "waiting_before": 3 * self.before[1] - 2,
        }
        return {name: np.append(values, 0) for name, values in on_ring.items()}


class Belief:
    """From the tracker's logits to the two talkers and the two main rivals."""

    def __init__(self, p, step_s):
        self.p, self.step_s = p, step_s
        self.wanted = self.rival = 0
        self.settled, self.in_noise = np.zeros((2, CELLS))

    def update(self, logits):
        self.posterior = softmax(np.maximum(logits["speaking"] - logits["speaking"].max(), -25))
        self.wanted, self.rival = expit(logits["wanted"]), expit(logits["rival"])
        self.settled += rate(self.step_s, self.p.settling_s) * (self.posterior - self.settled)
        self.in_noise += rate(self.step_s, self.p.rival_memory_s) * (self.rival - self.in_noise)

    def highest_peak(self, values, *taken):
        ring = values[:RING]
        scores = np.append(np.roll(ring, 1) + 1.001 * ring + np.roll(ring, -1), values[WEARER])
        for cell in taken:
            near = np.abs(wrapped(np.arange(RING) - cell, RING)) <= self.p.talker_width_deg / STEP_DEG
            scores[WEARER if cell == WEARER else np.flatnonzero(near)] = -1
        return scores.argmax()

    def choose(self, gaze, across, yaw_deg):
        def beside(peak):
            return [WEARER] if peak == WEARER else (peak + np.array([-1, 0, 1])) % RING

        def around(values, peak):
            return min(values[beside(peak)].sum(), 1)

        def from_head(peak, weights=None):
            if peak == WEARER:
                return WEARER
            offset = 0 if weights is None else np.average([-1, 0, 1], weights=weights[beside(peak)])
            return int(np.rint(peak + offset - yaw_deg / STEP_DEG) % RING)

        def aim(peak, weights):
            values = {"probability": self.posterior, "wanted": self.wanted, "rival": self.rival}
            values |= {"in_noise": self.in_noise, "looked_at": gaze}
            nearby = {name: around(by_cell, peak) for name, by_cell in values.items()}
            return SimpleNamespace(cell=from_head(peak, weights), across=across[peak], **nearby)

        interest = self.posterior + self.p.rival_interest * self.in_noise
        peak = self.highest_peak(self.posterior)
        first, second = aim(peak, self.settled), aim(self.highest_peak(interest, peak), interest)
        rival = self.highest_peak(self.in_noise, peak, WEARER)
        first.main_rival = from_head(rival)
        first.other_rival = from_head(self.highest_peak(self.in_noise, peak, rival))
        first.rivalry = around(self.in_noise, rival)
        return first, second
