"""What attend's networks learn from: the engine's own features on a random situation, and the truth beside them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gazebeam.dsp.activity import frame_energies
from gazebeam.dsp.adaptive import inner
from gazebeam.dsp.angles import wrap_deg
from gazebeam.dsp.filterbank import Filterbank, Offsets
from gazebeam.dsp.filtering import FADE_S
from gazebeam.dsp.jit import kernel
from gazebeam.dsp.lanes import LANES, conjugate, load, power, store, to_planes
from gazebeam.gaze.hold import AngleStream
from gazebeam.gaze.turns import WEARER
from gazebeam.methods.attend import fit, tracker
from gazebeam.methods.attend.mixer import band_weights
from gazebeam.methods.attend.model import Weights
from gazebeam.methods.attend.processor import FRAME_S, Attend, AttendSettings, Record
from gazebeam.methods.attend.spatial import BEAMS, FIRST, SECOND, TALKER_OF
from gazebeam.methods.base import Frames, Setup
from gazebeam.scenes.render import Scene
from gazebeam.scenes.speech import Speech
from gazebeam.training.situations import random_situation
from gazebeam.types import Real

PARTS = BEAMS + 1  # of the output: the beams and the bare microphone
PRODUCTS = np.tril_indices(PARTS + 1)  # the pairs of those and, last, the target
_FLOOR_S = 0.15  # a talker keeps the floor in proportion to their energy over about this long


class Lesson(NamedTuple):
    """One situation, with steps first."""

    tracker_features: Real  # (steps / EVERY, cells, features)
    tracker_shared: Real
    speaker: Real  # the true posterior, times how much it matters at that step
    mixer_features: Real  # (steps, bands, features)
    mixer_shared: Real
    products: Real  # (steps, bands, PRODUCTS): Re Σ a·b* over each band, at one ear
    speech: Real  # (steps, bands): the share of wanted speech in the beams


class Assignment(NamedTuple):
    seed: int
    speech: Speech
    noises: Sequence[Path]
    weights: Weights  # the networks steer what is learned of the noise, so their features depend on them


def make_lesson(task: Assignment) -> Lesson:
    scene, audio, array, gaze = random_situation(task.seed, task.speech, task.noises)
    method = Attend(Setup(scene.settings.rate, array), AttendSettings(), task.weights)
    bank, spectra = method.bank, method.bank.spectra(audio)
    Offsets(bank, len(array.mics)).remove(spectra)
    time_s = ((np.arange(len(spectra)) + 1) * bank.hop - 1) / bank.rate
    angles = gaze.at(time_s) if gaze else (None, None)
    gaze_deg, yaw_deg = (AngleStream("", bank.hop_s).hold(time_s * np.nan if one is None else one) for one in angles)
    wanted = np.sum(list(scene.wanted.values()), axis=0)
    wanted_planes = to_planes(bank.spectra(wanted))
    method.record = record = Record.empty(len(spectra), len(array.mics), wanted_planes.shape[-1])
    method.process(Frames(spectra, gaze_deg, yaw_deg))

    # A frame's filter acts on the samples after it, so the loss is taken on frames that are centred on those.
    plain, shift = Filterbank.root_hann(bank.rate, FRAME_S), round(1.5 * bank.hop + FADE_S * bank.rate / 2 - bank.delay)
    reference = array.references[task.seed % len(array.references)]
    later = to_planes(
        plain.spectra(np.pad(np.column_stack([audio, wanted[:, reference]])[shift:], ((0, shift), (0, 0))))
    )
    by_bin = _products(record.weights, record.steering, later, to_planes(spectra), wanted_planes, reference)
    by_band = (by_bin[..., : bank.estimation_bins] @ band_weights(bank.frequencies_hz).T).transpose(0, 2, 1)
    products, (speech, rest) = by_band[..., :-2], by_band[..., -2:].transpose(2, 0, 1)
    steps = slice(fit.EVERY - 1, None, fit.EVERY)
    return Lesson(
        record.tracker_features[steps].transpose(0, 2, 1).astype(np.float16, order="C"),
        record.tracker_shared[steps].copy(),
        true_posterior(scene, bank, yaw_deg)[steps].astype(np.float16),
        record.mixer_features.transpose(0, 2, 1).astype(np.float16, order="C"),
        record.mixer_shared,
        np.ascontiguousarray(products / products[..., -1].sum(axis=1).mean()),
        (speech / (speech + rest + 1e-30)).astype(np.float16),
    )


@kernel
def _products(weights: Real, steering: Real, later: Real, heard: Real, wanted: Real, reference: int) -> Real:
    """For each frame and bin, the PRODUCTS; then the power of the wanted speech in the beams, and of the rest."""
    frames, _, mics, _, width = weights.shape
    out = np.empty((frames, (PARTS + 1) * (PARTS + 2) // 2 + 2, width), np.float32)
    parts = np.empty((PARTS + 1, 2, width), np.float32)
    for frame in range(frames):
        for k in range(0, width, LANES):
            for beam in range(BEAMS):
                store(
                    parts,
                    (beam, k),
                    load(steering, (frame, TALKER_OF[beam], reference, k))
                    * inner(weights[frame, beam], later[frame], k),
                )
            store(parts, (BEAMS, k), load(later, (frame, reference, k)))
            store(parts, (PARTS, k), load(later, (frame, mics, k)))
            row = 0
            for a in range(PARTS + 1):
                for b in range(a + 1):
                    store(out, (frame, row, k), (load(parts, (a, k)) * conjugate(load(parts, (b, k)))).real)
                    row += 1
            first, second = (
                inner(weights[frame, FIRST], wanted[frame], k),
                inner(weights[frame, SECOND], wanted[frame], k),
            )
            store(out, (frame, row, k), max(power(first), power(second)))
            store(out, (frame, row + 1, k), power(inner(weights[frame, FIRST], heard[frame], k) - first))
    return out


def true_posterior(scene: Scene, bank: Filterbank, yaw_deg: Real) -> Real:
    """(frames, CELLS): each wanted voice's share of the recent energy, in the cells where the tracker must put it."""
    energies = np.array(
        [frame_energies(np.ascontiguousarray(sound[:, 0]), bank.hop) for sound in scene.wanted.values()]
    )
    decay = np.exp(-np.arange(bank.frames(8 * _FLOOR_S)) * bank.hop_s / _FLOOR_S)
    recent = np.array([np.convolve(np.sqrt(one), decay)[: len(one)] for one in energies]) ** 2
    shares = recent / (recent.sum(axis=0) + 0.01 * recent.sum(axis=0).mean())
    speaker = np.zeros((energies.shape[1], fit.CELLS))
    for talker, (name, share) in enumerate(zip(scene.wanted, shares, strict=True)):
        if name == WEARER:
            speaker[:, fit.WEARER] = share
        else:
            azimuth_deg = scene.talker_deg[bank.hop - 1 :: bank.hop, talker] + np.nan_to_num(yaw_deg)
            off = np.abs(wrap_deg(azimuth_deg[:, None] - tracker.DIRECTIONS_DEG)) / fit.STEP_DEG
            speaker[:, : fit.RING] += share[:, None] * np.maximum(1 - off, 0)
    return speaker
