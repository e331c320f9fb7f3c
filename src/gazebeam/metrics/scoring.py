"""Scoring a user's arrays or files, which are checked first."""

from collections.abc import Sequence
from numbers import Real as Number
from pathlib import Path

import numpy as np

from gazebeam.checks.arguments import checked_audio
from gazebeam.checks.doubts import Caller, stop_or_warn
from gazebeam.checks.likeness import overlap_doubts
from gazebeam.errors import InputError
from gazebeam.files.audio import BLOCK_SAMPLES, AudioReader, require_finite
from gazebeam.metrics.alignment import alignment_doubts, pair_delay, pair_doubts, without_delay
from gazebeam.metrics.catalogue import DEFAULT_METRICS, find_metric, score_pair
from gazebeam.metrics.pair import Pair, Signal
from gazebeam.types import Real

_SHORTEST_S = 0.5
_LOWEST_RATE = 1000  # a lower one was meant in kHz


def score(clean: Real, processed: Real, rate: int, metric: str = "estoi", *, checks: bool = True) -> float:
    """One metric of aligned audio, (samples,) or (samples, ears). Integers are scaled as soundfile scales them.

    With `checks`, a warning is logged if the two seem to be out of step, or unrelated.
    """
    find_metric(metric)
    if not isinstance(rate, Number) or not _LOWEST_RATE <= rate < np.inf:
        raise InputError(f"The sample rate must be a number of hertz, such as 16_000, not {rate!r}.")
    pair = checked_pair(clean, processed, rate)
    if checks:
        stop_or_warn(alignment_doubts(pair), Caller.PYTHON)
    return score_pair(pair, metric)


def score_files(clean_path: Path, processed_path: Path, metrics: Sequence[str] | None = None) -> dict[str, float]:
    """The metrics over the files' common span, and the delay of the processed file that was removed first."""
    metrics = metrics or DEFAULT_METRICS
    for name in metrics:
        find_metric(name)
    clean = AudioReader(clean_path)
    processed = AudioReader(processed_path)
    if (clean.rate, clean.channels) != (processed.rate, processed.channels):
        raise InputError(
            f"{clean_path} has {clean.channels} channel(s) at {clean.rate} Hz, but {processed_path} has "
            f"{processed.channels} at {processed.rate} Hz. Give files with the same channels and rate."
        )
    unaligned = Pair(Signal(clean.read, clean.samples), Signal(processed.read, processed.samples), clean.rate)
    refuse_absurd_samples(unaligned.clean, clean.rate, str(clean_path))
    _require_scorable(unaligned)
    delay = pair_delay(unaligned)
    pair = without_delay(unaligned, delay)
    doubts = pair_doubts(pair) or overlap_doubts(pair.samples / pair.rate, clean.samples / clean.rate)
    stop_or_warn(doubts, Caller.COMMAND)
    _require_scorable(pair)
    scores = {name: score_pair(pair, name) for name in metrics}
    return scores | {"delay_s": delay / pair.rate, "delay_samples": delay}


def checked_pair(clean: Real, processed: Real, rate: int) -> Pair:
    """The processed audio may hold any finite sample, since a method that blows up deserves its score."""
    clean = _columns(clean, rate, "The clean audio")
    processed = _columns(processed, rate, "The processed audio")
    if clean.shape != processed.shape:
        raise InputError(f"The clean audio is {clean.shape} but the processed is {processed.shape}. They must match.")
    if clean.shape[1] > len(clean) > 0:
        raise InputError(f"The audio must be (samples, ears), but is {clean.shape}. Transpose it.")
    pair = Pair(Signal.of(clean), Signal.of(processed), int(rate))
    refuse_absurd_samples(pair.clean, rate, "The clean audio")
    _require_scorable(pair)
    return pair


def refuse_absurd_samples(clean: Signal, rate: int, name: str) -> None:
    """The metrics find speech by its level against the peak, so one stray sample would hide all of it."""
    for number, piece in enumerate(clean.pieces(BLOCK_SAMPLES)):
        checked_audio(piece, rate, name, number * BLOCK_SAMPLES)


def _columns(audio: Real, rate: int, name: str) -> Real:
    """(samples, ears). Floats keep their precision."""
    columns = np.atleast_2d(np.asarray(audio).T).T if isinstance(audio, np.ndarray | list) else audio
    if not isinstance(columns, np.ndarray) or columns.ndim != 2 or columns.dtype.kind != "f":
        return checked_audio(columns, rate, name)
    require_finite(columns, rate, name)
    return columns


def _require_scorable(pair: Pair) -> None:
    if pair.samples < _SHORTEST_S * pair.rate:
        name = "clean" if pair.clean.samples == pair.samples else "processed"
        lasts_s = pair.samples / pair.rate
        raise InputError(f"The {name} audio lasts {lasts_s:.2f} s. Scoring needs {_SHORTEST_S} s or more.")
    for name, signal in (("clean", pair.clean), ("processed", pair.processed)):
        if _silent_in_a_channel(signal, pair.samples):
            raise InputError(f"The {name} audio is silent in a channel, so it cannot be scored.")


def _silent_in_a_channel(signal: Signal, samples: int) -> bool:
    first = signal.read(0, 1)
    varies = np.zeros(first.shape[1], bool)
    for start in range(0, samples, BLOCK_SAMPLES):
        varies |= (signal.read(start, min(BLOCK_SAMPLES, samples - start)) != first).any(axis=0)
        if varies.all():
            return False
    return True
