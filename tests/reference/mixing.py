"""attend's mixer: the network's inputs, and its gains."""

import numpy as np
from scipy.special import expit

from gazebeam.methods.attend.grid import PERIODS_S, PITCH_BINS, RING, STEP_DEG, WEARER, band_weights
from reference.common import from_db, inner, rate, soft_log


class Pitch:
    """The period at which the careful beam repeats best."""

    def __init__(self, p, hop_s, hz):
        self.p, self.hop_s = p, hop_s
        self.turns = np.exp(2j * np.pi * np.outer(PERIODS_S - hop_s, hz))
        self.last = self.support = 0

    def choose_period(self):
        return self.support.argmax()

    def describe(self, y, bands):
        """From the beam's frame over the noise's amplitude, to the inputs for each band and for the whole."""
        z = y * np.conj(self.last)
        self.last = y
        votes = z / (from_db(self.p.salient_snr_db) + np.abs(z))
        support = (self.turns * votes)[:, 1:PITCH_BINS].real.sum(axis=1)
        self.support += rate(self.hop_s, self.p.pitch_s) * (support - self.support)
        period = self.choose_period()
        periodicity = (bands @ (z * self.turns[period]).real + 1e-24) / (bands @ np.abs(z) + 1e-24)
        whole = {"voicing": self.support[period] / 6, "period": 2 * np.log(PERIODS_S[period] / 0.00625)}
        return {"periodicity": 2 * periodicity}, whole


class BandFeatures:
    """The mixer's inputs for each band, as a mapping from their names."""

    def __init__(self, p, hop_s, hz):
        self.p, self.hop_s, self.bands = p, hop_s, band_weights(hz).astype(float)
        self.past = [0, 0]
        self.amplitude = self.frames = 0

    def describe(self, x, beams, level, heard, heard_diffuse, fits, judged, first, ears, bare, mics):
        """`heard` is xᴴΓ⁻¹x, `fits` is each cell's s in a diffuse field, and `judged` is (c, ρᴴΓ⁻¹ρ)."""

        def total(values):
            return self.bands[:, : len(values)] @ values + 1e-24

        def mean(values):
            return total(values) / self.bands.sum(axis=1)

        def log(scale, ratio, floor=0.01):
            return np.minimum(scale * soft_log(ratio + floor), 6)

        def off(*cells):
            return total(heard_diffuse[: fits.shape[1]] * np.maximum(1 - fits[list(cells)].max(axis=0), 1e-3))

        careful, second, fixed = beams["careful"], beams["second"], beams["fixed"]
        y = {name: inner(beam.w, x) for name, beam in beams.items()}
        power = {name: np.abs(output) ** 2 for name, output in y.items()}
        to_snr = careful.gain / level
        snr = power["careful"] * to_snr
        rest = np.maximum(heard / level - snr, 0)
        beam_power = total(power["careful"] * (np.abs(careful.d[:, ears]) ** 2).sum(axis=1))
        bare_power = (np.abs(x[:, bare]) ** 2).sum(axis=1)
        self.frames = min(self.frames + 1, self.p.long_level_s / self.hop_s)
        self.amplitude += (np.sqrt(bare_power.sum()) - self.amplitude) / self.frames
        a, b = x[:, bare[0]] * self.past[0], self.past[1] ** 2
        unsteady = np.abs(a - b) ** 2 / (np.abs(a) ** 2 + np.abs(b) ** 2 + 1e-36)
        self.past = [self.past[1], x[:, bare[0]]]
        alike = np.minimum(np.abs(inner(careful.w, second.d)) ** 2 * careful.gain / second.gain, 1)
        leak = mean(alike) * mean(snr)
        own = np.maximum(mean(power["second"] * second.gain / level) - leak, 0)
        self.second_wiener = own / (own + leak + from_db(self.p.partner_snr_db))
        certainty, misfit = judged
        ahead = RING // 2 if first.cell == WEARER else first.cell
        flanks = (ahead + round(self.p.flank_deg / STEP_DEG) * np.array([-1, 1])) % RING
        return {
            "careful_snr": log(2, mean(snr)),
            "fast_snr": log(2, mean(power["fast"] * to_snr)),
            "second_snr": log(2, mean(power["second"] * second.gain / level)),
            "rest_snr": log(2, mean(rest) / max(mics - 1, 1)),
            "disagreement": log(2, mean(np.abs(y["careful"] - y["fast"]) ** 2 * to_snr)),
            "beam_level": log(1, 100 * beam_power / self.amplitude**2, 1e-4),
            "beam_over_bare": log(3, beam_power / total(bare_power), 1e-3),
            "talkers_alike": 2 * mean(alike) - 1,
            "bin_fit": 4 * mean((snr * level / heard) ** 2) - 1,
            "talker_share": 4 * total(snr) / total(snr + rest) - 2,
            "fast_over_careful": log(6, total(power["fast"] * to_snr) / total(snr)),
            "learned": 1 - 2 * mean(self.p.half_learned / (self.p.half_learned + certainty)),
            "misfit": log(2, mean(misfit / (certainty + 1)) / max(mics - 1, 1)),
            "fixed_share": 4 * total(power["fixed"] * fixed.gain) / total(heard_diffuse) - 2,
            "fixed_over_careful": log(4, total(power["fixed"]) / total(power["careful"])),
            "gain_over_diffuse": log(4, mean(careful.gain / fixed.gain)),
            "array_fit": 2 - 4 * off(first.cell) / total(heard_diffuse),
            "over_flanks": log(8, off(*flanks) / off(first.cell)),
            "over_rivals": log(8, off(first.main_rival, first.other_rival) / off(first.cell)),
            "bare_level": log(1, 100 * total(bare_power) / self.amplitude**2, 1e-4),
            "unsteadiness": log(2, 3 * total(unsteady * bare_power) / total(bare_power), 3e-3),
        }


def talker_features(first, second):
    return {
        "first_probability": 2 * first.probability - 1,
        "second_probability": 3 * second.probability**0.5,
        "first_is_wearer": first.cell == WEARER,
        "second_is_wearer": second.cell == WEARER,
        "first_wanted": 2 * first.wanted,
        "second_wanted": 2 * second.wanted,
        "second_rival": 2 * second.rival,
        "rivalry": 2 * first.rivalry,
        "first_looked_at": 2 * first.looked_at,
    }


def mixer_gains(p, logits, second, by_look, second_wiener):
    """The beams fade out as the bare microphones fade in, which an alarm makes them do. A partner always passes."""
    gains = {name: expit(values) for name, values in logits.items()}
    for_alarm = np.clip((gains["alarm"] - p.alarm_from) / (p.alarm_to - p.alarm_from), 0, 1)
    for_beams = (1 - np.minimum(1.1 * gains["bare"], 1)) * (1 - for_alarm)
    for_partner = np.clip((second.wanted - p.partner_from) / (p.partner_to - p.partner_from), 0, 0 if by_look else 1)
    for_partner *= np.clip((p.across_to - second.across) / (p.across_to - p.across_from), 0, 1)
    return gains | {
        "careful": for_beams * 1.1 * gains["careful"],
        "fast": for_beams * 1.1 * gains["fast"],
        "second": for_beams * np.maximum(1.1 * gains["second"], for_partner * second_wiener),
        "bare": 1 - for_beams,
    }
