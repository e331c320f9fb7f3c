"""The metrics that compare two signals, by name."""

from collections.abc import Callable, Collection
from importlib import import_module
from typing import NamedTuple

import numpy as np

from gazebeam.errors import InputError, needing_extra, suggest
from gazebeam.metrics import clarity, monaural, spatial
from gazebeam.metrics.estoi import estoi
from gazebeam.metrics.pair import Pair

DEFAULT_METRICS = ("estoi", "segsnr_db", "si_sdr_db")


class Metric(NamedTuple):
    label: str
    measure: Callable[[Pair], float]
    binaural: bool = False  # otherwise it is averaged over the ears


METRICS = {
    "estoi": Metric("ESTOI", estoi),
    "segsnr_db": Metric("segSNR (dB)", monaural.segsnr_db),
    "si_sdr_db": Metric("SI-SDR (dB)", monaural.si_sdr_db),
    "siw_snr_db": Metric("SIW-SNR (dB)", monaural.siw_snr_db),
    "ild_error_db": Metric("ILD error (dB)", spatial.ild_error_db, binaural=True),
    "itd_error_us": Metric("ITD error (µs)", spatial.itd_error_us, binaural=True),
    "haspi": Metric("HASPI", clarity.haspi),
    "mbstoi": Metric("MBSTOI", clarity.mbstoi, binaural=True),
}


def find_metric(name: str) -> Metric:
    if name not in METRICS:
        raise InputError(f"There is no metric '{name}'. {suggest(name, METRICS)}")
    return METRICS[name]


def score_pair(pair: Pair, metric: str) -> float:
    _, measure, binaural = find_metric(metric)
    ears = pair.clean.read(0, 1).shape[1]
    if not binaural:
        return float(np.mean([measure(pair.one_ear(ear)) for ear in range(ears)]))
    if ears != 2:
        raise InputError(f"{metric} needs a left and a right channel, not {ears} channel(s).")
    return measure(pair)


def require_installed(metrics: Collection[str]) -> None:
    """Stop now, and not after hours of work, if a metric lacks its extra."""
    if {"haspi", "mbstoi"} & set(metrics):
        with needing_extra("clarity", "HASPI or MBSTOI"):
            import_module("clarity.evaluator")
