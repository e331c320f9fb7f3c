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

BETAS = (0.5, 1, 2, 4, 8, 16, 32)
CURVE_BETAS = 2.0 ** np.arange(-6, 10)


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
    mixture, bank = sweep.recipe.render(), Filterbank.hamming(RATE, FRAME_S)
    truth, start = mixture.truth, round(LEAD_IN_S * RATE)
    speech, noise = bank.spectra(truth.speech), bank.spectra(truth.noise)
    look, target = np.zeros(len(speech), int), truth.speech[:, mixture.array.references]

    def siw_snr_db(spectra: Complex) -> float:
        audio = bank.audio(spectra)
        return score(target[start : len(audio)], audio[start:], RATE, "siw_snr_db", checks=False)

    gain_db, removed = [], []
    for name, model in sweep.methods:
        method = METHODS[name].build(
            Setup(RATE, mixture.array, truth=truth), METHODS[name].settings.parse({"model": model}, name)
        )
        assert isinstance(method, SingleFilter | MultichannelFilter)
        parts = np.array([method.unfiltered(speech, look), method.unfiltered(noise, look)])
        unfiltered, snr = parts.sum(axis=0), method.post_filter.snr(speech + noise, look)
        before_db = siw_snr_db(unfiltered)
        gain_db.append([siw_snr_db(filtered(unfiltered, snr, beta)) - before_db for beta in BETAS])
        spoken = slice(bank.frames(LEAD_IN_S), None)
        energy, snr = np.abs(parts[:, spoken, :, : snr.shape[-1]]) ** 2, snr[spoken]
        kept = [np.einsum("ptek,tek->p", energy, (snr / (snr + float(beta))) ** 2) for beta in CURVE_BETAS]
        removed.append(1 - np.array(kept) / energy.sum(axis=(1, 2, 3)))
    return Swept(sweep.number, np.array(gain_db), np.array(removed))
