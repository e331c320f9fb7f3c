"""attend in plain complex NumPy. This is the specification: tests/methods/test_attend_stages.py holds each stage to it.

A frame x, a transfer function d and a beam's weights w are (bins, mics), and a matrix is (bins, mics, mics).
`p` is the `Parameters`. `Attend.step` is the whole method for one frame, and its stages are in the files beside this.
"""

from types import SimpleNamespace

import numpy as np

from gazebeam.methods.attend.grid import FIT_EDGES, RING, WEARER
from gazebeam.methods.attend.model import NAMES
from reference.common import (
    TINY,
    from_db,
    inner,
    rate,
    solve,
)
from reference.mixing import BandFeatures, Pitch, mixer_gains, talker_features
from reference.networks import CellNetwork
from reference.spatial import Microphones, Noise, Steering, mvdr
from reference.tracking import Belief, CellFeatures, Fit, Turns, by_fit_band


class Attend:
    """`dictionary` is (CELLS, bins, mics), `partners` is each microphone's reference, and `ears` are the outputs'."""

    def __init__(self, p, model, hop_s, hz, dictionary, partners, last_resort, ears, modelled, follow_look, floor):
        self.p, self.hop_s, self.dictionary, self.ears = p, hop_s, dictionary, ears
        self.modelled, self.follow_look, self.floor = modelled, follow_look, floor
        self.mics = Microphones(p, hop_s, hz, dictionary, partners, last_resort, modelled)
        self.noise = Noise(p, hop_s, dictionary)
        self.steering = Steering(p, hop_s, hz, dictionary, partners)
        self.cell_features = CellFeatures(p, 2 * hop_s)
        self.turns = Turns(p, 2 * hop_s)
        self.belief = Belief(p, 2 * hop_s)
        self.band_features = BandFeatures(p, hop_s, hz)
        self.pitch = Pitch(p, hop_s, hz)
        self.networks = {name: CellNetwork(network) for name, network in model._asdict().items()}
        self.inputs = {}
        unknown = dict.fromkeys(("probability", "wanted", "rival", "in_noise", "looked_at", "across", "rivalry"), 0)
        self.first = SimpleNamespace(cell=RING // 2, main_rival=0, other_rival=0, **unknown)
        self.second = SimpleNamespace(cell=WEARER, **unknown)
        self.aimed = [None, None]
        self.frame = self.yaw_deg = 0
        self.distrust = 1
        self.renew = True
        self.by_look = False
        self.recent = []  # both z and the salience of each frame since the tracker's last step

    def due(self, interval_s, stagger=0.0):
        interval = round(interval_s / self.hop_s)
        return self.renew or self.frame % interval == int(stagger * interval)

    def run_network(self, name, of_cells, of_whole):
        of_whole |= {
            "few_mics": 2 / max(self.mics.usable.sum(), 2),
            "modelled": self.modelled,
            "follow_look": self.by_look,
        }
        self.inputs[name] = of_cells | of_whole
        names = NAMES[name]
        cells = np.array([of_cells[feature] for feature in names.of_cells], float)
        whole = np.array([of_whole[feature] for feature in names.of_whole], float)
        return dict(zip(names.outputs, self.networks[name].step(cells, whole), strict=True))

    def choose_talkers(self):
        return self.belief.choose(self.cell_features.means["glance"], np.append(self.turns.before[0], 0), self.yaw_deg)

    def track(self, gaze_deg, level):
        by_noise, by_diffuse, salience = (np.array(part)[:, None] for part in zip(*self.recent, strict=True))
        self.recent.clear()
        shares = {"noise": self.noise_fit.shares(by_noise), "diffuse": self.diffuse_fit.shares(by_diffuse)}
        evidence = {kind: by_fit_band(salience * s / (self.p.fit_pole - s)) for kind, s in shares.items()}
        cells, whole = self.cell_features.of_sound(evidence, by_fit_band(salience[:, 0]), level, self.yaw_deg)
        gaze_cells, gaze_whole = self.cell_features.of_gaze(cells, gaze_deg, self.yaw_deg)
        self.by_look = self.follow_look and np.isfinite(gaze_deg)
        turn_cells = self.turns.describe(self.belief.wanted + self.belief.rival)
        self.belief.update(self.run_network("tracker", cells | gaze_cells | turn_cells, whole | gaze_whole))
        self.first, self.second = self.choose_talkers()

    def step(self, x, gaze_deg, yaw_deg):
        """From a frame to the filter from each microphone to each ear, (ears, bins, mics)."""
        p, mics, noise = self.p, self.mics, self.noise
        self.yaw_deg = yaw_deg if np.isfinite(yaw_deg) else self.yaw_deg

        # 1. The microphones.
        was_usable = mics.usable
        mics.check(x)
        self.renew |= (mics.usable != was_usable).any()
        if self.first.cell != WEARER:
            mics.calibrate(x)
        x = x * mics.corrections
        count = mics.usable.sum()
        bare = [mics.stand_in(ear) for ear in self.ears]

        # 2. The frame against the noise, and against each cell.
        if self.renew:
            _, self.diffuse = noise.matrix("diffuse", mics.usable, self.distrust)
            _, self.fast = noise.matrix("fast", mics.usable, self.distrust)
            self.diffuse_fit = Fit(self.diffuse, self.dictionary)
        if self.due(p.slow_refresh_s):
            self.slow_unloaded, self.slow = noise.matrix("slow", mics.usable, self.distrust)
        if self.due(p.cell_refresh_s):
            self.noise_fit = Fit(self.slow, self.dictionary)
        heard, heard_diffuse = (inner(x, solve(matrix, x)).real + TINY for matrix in (self.slow, self.diffuse))
        noise.bound_level(heard / count, self.frame)
        salience = (heard / (heard + count * from_db(p.salient_snr_db) * noise.level))[: FIT_EDGES[-1]]
        self.recent.append((self.noise_fit.whitened(x), self.diffuse_fit.whitened(x), salience))
        shares = self.diffuse_fit.shares(self.recent[-1][1])

        # 3. The tracker, at every second frame.
        if self.frame % 2:
            self.track(gaze_deg, mics.levels[bare[0]] + mics.levels[bare[-1]])
        first, second = self.first, self.second

        # 4. The transfer functions and the beams.
        if first.cell != self.aimed[0] or self.due(p.steering_refresh_s, 1 / 8):
            self.first_d, error, certainty = self.steering.estimate(first.cell, self.slow_unloaded, self.distrust)
            self.judged = certainty, inner(error, solve(self.slow, error)).real
        if second.cell != self.aimed[1] or self.due(p.steering_refresh_s, 5 / 8):
            self.second_d, _, _ = self.steering.estimate(second.cell, self.slow_unloaded, self.distrust)
        self.aimed = [first.cell, second.cell]
        self.beams = beams = {
            "careful": mvdr(self.slow, self.first_d),
            "fast": mvdr(self.fast, self.first_d),
            "second": mvdr(self.slow, self.second_d),
            "fixed": mvdr(self.diffuse, self.first_d),
        }

        # 5. The mixer.
        of_bands = self.band_features.describe(
            x, beams, noise.level, heard, heard_diffuse, shares, self.judged, first, self.ears, bare, count
        )
        y = inner(beams["careful"].w, x)
        periodic, voice = self.pitch.describe(
            y * (beams["careful"].gain / noise.level) ** 0.5, self.band_features.bands
        )
        logits = self.run_network("mixer", of_bands | periodic, talker_features(first, second) | voice)
        by_band = mixer_gains(p, logits, second, self.by_look, self.band_features.second_wiener)
        self.gains = gains = {name: values @ self.band_features.bands for name, values in by_band.items()}
        if not self.modelled:
            distrust = max(1 - by_band["exact"].mean(), p.least_distrust)
            self.distrust += rate(self.hop_s, p.trust_s) * (distrust - self.distrust)

        # 6. What the frame teaches of the talker and of the noise.
        snr = np.abs(y) ** 2 * beams["careful"].gain / noise.level
        second_snr = np.abs(inner(beams["second"].w, x)) ** 2 * beams["second"].gain / noise.level
        rest_snr = np.maximum(heard / noise.level - snr, 0)
        own_share = gains["speech"] * snr / (snr + p.second_talker_weight * second_snr + TINY)
        variance = noise.level * (1 + snr / from_db(p.most_teaching_snr_db) + p.rest_weight * rest_snr)
        self.steering.learn(first, own_share**2 / variance, x, y, mics.usable)
        weight = noise.weigh(heard / count, gains["speech"])
        if first.cell != WEARER:
            noise.learn(x, weight)
        _, self.fast = noise.matrix("fast", mics.usable, self.distrust)
        beams["fast"] = mvdr(self.fast, self.first_d)
        self.renew = first.probability > 0.5 and first.in_noise > p.rival_limit
        if self.renew:
            noise.forget()
            self.belief.in_noise[:] = first.in_noise = 0
        self.frame += 1

        # 7. The filter.
        floor = max(self.floor, p.wind_bare_share * mics.windy_s.any()) if count > 1 else 1
        filters = []
        for ear, own in zip(self.ears, bare, strict=True):
            heard_beams = {name: beams[name] for name in ("careful", "fast", "second")}
            total = sum((gains[name] * beam.d[:, ear])[:, None] * beam.w.conj() for name, beam in heard_beams.items())
            total = (1 - floor) * total * mics.corrections
            total[:, own] += floor + (1 - floor) * gains["bare"]
            filters.append(total)
        return np.array(filters)
