"""Scoring files, which may be out of step with each other."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gazebeam.dsp.filterbank import size_for
from gazebeam.errors import InputError
from gazebeam.files.audio import read_audio
from gazebeam.metrics.catalogue import DEFAULT_METRICS, require_scorable, score
from gazebeam.types import Real

_SEARCHED_S = 60  # from the start of the speech
_WHITENING = 0.5  # sharpens the peak, so that a pitch period does not win, without lifting empty bands


def score_files(clean_path: Path, processed_path: Path, metrics: Sequence[str] | None = None) -> dict[str, float]:
    """The metrics over the files' common span, and the delay of the processed file that was removed first."""
    (clean, rate), (processed, processed_rate) = read_audio(clean_path), read_audio(processed_path)
    if (rate, clean.shape[1]) != (processed_rate, processed.shape[1]):
        raise InputError(
            f"{clean_path} has {clean.shape[1]} channel(s) at {rate} Hz, but {processed_path} has "
            f"{processed.shape[1]} at {processed_rate} Hz. Give files with the same channels and rate."
        )
    require_scorable(clean, processed, rate)
    delay = find_delay(clean, processed, rate)
    clean, processed = clean[max(0, -delay) :], processed[max(0, delay) :]
    common = min(len(clean), len(processed))
    scores = {name: score(clean[:common], processed[:common], rate, name) for name in metrics or DEFAULT_METRICS}
    return scores | {"delay_s": delay / rate, "delay_samples": delay}


def find_delay(clean: Real, processed: Real, rate: int) -> int:
    """By how many samples `processed` trails `clean`; both are (samples, channels)."""
    level = np.abs(clean[:, 0])
    start = max(0, int(np.argmax(level > 0.1 * level.max())) - _SEARCHED_S * rate // 2)
    clean, processed = (audio[start : start + _SEARCHED_S * rate].T for audio in (clean, processed))
    size = size_for(clean.shape[1] + processed.shape[1])
    cross = np.fft.rfft(processed, size) * np.fft.rfft(clean, size).conj()
    correlation = np.fft.irfft(cross / np.maximum(np.abs(cross), 1e-30) ** _WHITENING)
    peak = int(np.abs(correlation).sum(axis=0).argmax())
    return peak if peak < processed.shape[1] else peak - size
