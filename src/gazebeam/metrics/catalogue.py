"""The metrics that compare two signals, by name."""

from collections.abc import Callable, Collection
from importlib import import_module
from typing import NamedTuple

import numpy as np

from gazebeam.errors import InputError, needing_extra, suggest
from gazebeam.metrics import clarity, monaural, spatial
from gazebeam.types import Real

SHORTEST_S = 0.5
DEFAULT_METRICS = ("estoi", "segsnr_db", "si_sdr_db")


class Metric(NamedTuple):
    label: str
    measure: Callable[[Real, Real, int], float]
    binaural: bool = False  # otherwise it is averaged over the ears


METRICS = {
    "estoi": Metric("ESTOI", monaural.estoi),
    "segsnr_db": Metric("segSNR (dB)", monaural.segsnr_db),
    "si_sdr_db": Metric("SI-SDR (dB)", monaural.si_sdr_db),
    "siw_snr_db": Metric("SIW-SNR (dB)", monaural.siw_snr_db),
    "ild_error_db": Metric("ILD error (dB)", spatial.ild_error_db, binaural=True),
    "itd_error_us": Metric("ITD error (µs)", spatial.itd_error_us, binaural=True),
    "haspi": Metric("HASPI", clarity.haspi),
    "mbstoi": Metric("MBSTOI", clarity.mbstoi, binaural=True),
}


def score(clean: Real, processed: Real, rate: int, metric: str = "estoi") -> float:
    """One metric of aligned audio, (samples,) or (samples, ears)."""
    if metric not in METRICS:
        raise InputError(f"There is no metric '{metric}'. {suggest(metric, METRICS)}")
    clean, processed = (np.atleast_2d(np.asarray(audio, float).T).T for audio in (clean, processed))
    if clean.shape != processed.shape:
        raise InputError(f"The clean audio is {clean.shape} but the processed is {processed.shape}. They must match.")
    require_scorable(clean, processed, rate)
    _, measure, binaural = METRICS[metric]
    if not binaural:
        return float(np.mean([measure(*ears, rate) for ears in zip(clean.T, processed.T, strict=True)]))
    if clean.shape[1] != 2:
        raise InputError(f"{metric} needs a left and a right channel, not {clean.shape[1]} channel(s).")
    return measure(clean, processed, rate)


def require_scorable(clean: Real, processed: Real, rate: int) -> None:
    for name, audio in (("clean", clean), ("processed", processed)):
        if len(audio) < SHORTEST_S * rate:
            raise InputError(f"The {name} audio lasts {len(audio) / rate:.2f} s. Scoring needs {SHORTEST_S} s or more.")
        if not np.isfinite(audio).all():
            raise InputError(f"The {name} audio has NaN or infinite samples, so it cannot be scored.")
        if any(not np.ptp(channel) for channel in audio.T):
            raise InputError(f"The {name} audio is silent in a channel, so it cannot be scored.")


def require_installed(metrics: Collection[str]) -> None:
    """Stop now, and not after hours of work, if a metric lacks its extra."""
    if {"haspi", "mbstoi"} & set(metrics):
        with needing_extra("clarity", "HASPI or MBSTOI"):
            import_module("clarity.evaluator")
