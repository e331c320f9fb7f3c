"""One mixture of the directionality paper through each of its methods, at every β."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from gazebeam.dsp.filterbank import Filterbank
from gazebeam.methods.base import Setup
from gazebeam.methods.catalogue import METHODS
from gazebeam.methods.estimators import FRAME_S, RATE
from gazebeam.methods.post_filter import filtered
from gazebeam.methods.wiener import MultichannelFilter, SingleFilter
from gazebeam.metrics.scoring import score
from gazebeam.training.mixtures import LEAD_IN_S, Recipe
from gazebeam.types import Complex, Real

BETAS = (0.5, 1, 2, 4, 8, 16, 32)  # among which Table 1 picks each method's best
CURVE_BETAS = 2.0 ** np.arange(-6, 10)  # for Figure 1


class Sweep(NamedTuple):
    number: int
    recipe: Recipe
    methods: list[tuple[str, Path | None]]  # each with its model file


class Swept(NamedTuple):
    number: int
    gain_db: Real  # ΔSIW-SNR over the unfiltered signal, (methods, BETAS)
    removed: Real  # the share of the target's and the noise's energy that the gain takes, (methods, CURVE_BETAS, 2)


def sweep_beta(sweep: Sweep) -> Swept:
    """The methods are the engine's. Their SNR estimates do not depend on β, so each is made once."""
    mixture = sweep.recipe.render()
    truth = mixture.truth
    bank = Filterbank.hamming(RATE, FRAME_S)
    speech = bank.spectra(truth.speech)
    noise = bank.spectra(truth.noise)
    look = np.zeros(len(speech), int)  # with the truth, a method knows only one direction
    target = truth.speech[:, mixture.array.references]
    start = round(LEAD_IN_S * RATE)
    spoken = slice(bank.frames(LEAD_IN_S), None)

    def siw_snr_db(spectra: Complex) -> float:
        audio = bank.audio(spectra)
        return score(target[start : len(audio)], audio[start:], RATE, "siw_snr_db", checks=False)

    gain_db = []
    removed = []
    for name, model in sweep.methods:
        settings = METHODS[name].settings.parse({"model": model}, name)
        method = METHODS[name].build(Setup(RATE, mixture.array, truth=truth), settings)
        assert isinstance(method, SingleFilter | MultichannelFilter)
        parts = np.array([method.unfiltered(speech, look), method.unfiltered(noise, look)])
        unfiltered = parts.sum(axis=0)
        snr = method.post_filter.snr(speech + noise, look)
        before_db = siw_snr_db(unfiltered)
        gain_db.append([siw_snr_db(filtered(unfiltered, snr, beta)) - before_db for beta in BETAS])
        removed.append(_removed_shares(parts[:, spoken], snr[spoken]))
    return Swept(sweep.number, np.array(gain_db), np.array(removed))


def _removed_shares(parts: Complex, snr: Real) -> Real:
    """(CURVE_BETAS, parts) of the energy of (parts, frames, ears, bins), in the bins that have an estimated SNR."""
    energy = np.abs(parts[..., : snr.shape[-1]]) ** 2
    kept = [np.einsum("ptek,tek->p", energy, (snr / (snr + float(beta))) ** 2) for beta in CURVE_BETAS]
    return np.asarray(1 - np.array(kept) / energy.sum(axis=(1, 2, 3)))
