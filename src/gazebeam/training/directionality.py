"""Training the estimators of Woodruff and Wang, §3.2."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gazebeam.arrays.sofa import read_array
from gazebeam.dsp import cues
from gazebeam.dsp.filterbank import Filterbank
from gazebeam.files.output import refuse_overwriting, replacing
from gazebeam.methods.estimators import BANDS, FRAME_S, RATE, Estimators
from gazebeam.methods.snr import SMOOTHING_S, Features, four_mics
from gazebeam.methods.wiener import ideal_looks
from gazebeam.parallel import Workers
from gazebeam.scenes.speech import Speech, speech_name
from gazebeam.training.band_networks import fit_networks
from gazebeam.training.mixtures import LEAD_IN_S, PAPER_ROOM, Recipe
from gazebeam.types import Complex, Real

MIXTURES, STEPS = 240, 4000
_EVERY = 4  # frames; neighbours share most of their 20 ms


class Examples(NamedTuple):
    seed: int
    features: dict[str, Real]  # (frames, features, bands) of "dir" and "dir-doa"; the other sets are parts of "dir"
    dominant: Real  # SNR/(SNR + 1) of the dominant source, (frames, bands)
    target: Real  # and of the target


_PARTS = {"dir": slice(0, 9), "imd": slice(0, 4), "coh": slice(4, 7), "diff": slice(7, 9)}


def train_directionality(
    speech: Sequence[Path],
    array: Path | None,
    output: Path,
    paper_room: bool,
    mixtures: int,
    steps: int,
    workers: Workers,
    on_progress: Callable[[float], None],
) -> None:
    refuse_overwriting([output], [array])
    head = read_array(array) if array else None
    voices = Speech.find(*speech)
    if head:
        four_mics(head)
    made = {
        "head": head.name if head else "random synthetic heads",
        "speech": ", ".join(map(speech_name, speech)),
        "rooms": "the paper's room" if paper_room else "random rooms",
    }
    recipes = [Recipe(seed, voices, head, PAPER_ROOM if paper_room else None) for seed in range(mixtures)]
    with replacing(output) as draft:  # entered first, so that an unwritable place is found before the work
        train_estimators(recipes, made, workers, steps=steps, on_progress=on_progress).write(draft)


def train_estimators(
    recipes: Sequence[Recipe],
    made: Mapping[str, Any],
    workers: Workers,
    *,
    steps: int = STEPS,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Estimators:
    examples = []
    for example in workers.run(make_examples, recipes):
        examples.append(example)
        on_progress(0.5 * len(examples) / len(recipes))
    examples.sort(key=lambda example: example.seed)
    directional, deviations = (np.concatenate([one.features[name] for one in examples]) for name in ("dir", "dir-doa"))
    dominant = np.concatenate([one.dominant for one in examples])
    target = np.concatenate([one.target for one in examples])
    variance = np.maximum(deviations.var(axis=0, dtype=float), 1e-6).astype(np.float32)
    tasks = [("dir-doa", cues.similarities(deviations, variance), target, steps)]
    tasks += [(name, directional[:, part], dominant, steps) for name, part in _PARTS.items()]
    networks = {}
    for name, weights in workers.run(_fit_set, tasks):
        networks[name] = weights
        on_progress(0.5 + 0.5 * len(networks) / len(tasks))
    return Estimators(networks, variance, {**made, "mixtures": len(recipes), "steps": steps})


def make_examples(recipe: Recipe) -> Examples:
    """Features by the engine's own code, and the true SNRs, smoothed as they are."""
    mixture = recipe.render()
    bank = Filterbank.hamming(RATE, FRAME_S)
    spectra = bank.spectra(mixture.audio)
    kept = slice(bank.frames(LEAD_IN_S), None, _EVERY)

    def smoothed(sound: Complex) -> Real:
        power = (sound.real**2 + sound.imag**2).sum(axis=1)
        return cues.Smoother((BANDS,), np.exp(-bank.hop_s / SMOOTHING_S)).push(power)[kept]

    shares = []
    for direct in (bank.spectra(sound)[..., :BANDS] for sound in mixture.directs):
        own = smoothed(direct)
        shares.append(own / (own + smoothed(spectra[..., :BANDS] - direct)))
    features = Features(mixture.array, bank, ideal_looks(mixture.truth, bank))
    features.push(spectra)
    sets = {name: features.of(name, np.zeros(len(spectra), int))[kept].copy() for name in ("dir", "dir-doa")}
    return Examples(recipe.seed, sets, np.max(shares, axis=0), shares[0])


def _fit_set(task: tuple[str, Real, Real, int]) -> tuple[str, tuple[Real, Real]]:
    name, features, wanted, steps = task
    return name, fit_networks(features, wanted, steps)
