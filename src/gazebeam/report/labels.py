"""Names of metrics and settings, as axes and headings show them."""

import re

from gazebeam.metrics.catalogue import METRICS

_UNITS = {"db": "dB", "dbfs": "dBFS", "deg": "°", "hz": "Hz", "m": "m", "mm": "mm", "s": "s", "us": "µs"}
_WORDS = {"snr": "SNR", "t60": "T60", "mic": "microphone"}


def metric_label(metric: str) -> str:
    return METRICS[metric].label if metric in METRICS else key_label(metric)


def gain_label(label: str, baseline: str) -> str:
    """The label of a difference from a baseline, with the unit still at its end."""
    quantity, bracket, unit = label.partition(" (")
    return f"{quantity} − {baseline}{bracket}{unit}"


def key_label(key: str) -> str:
    """From a key such as `talkers.1.azimuth_deg` to "Talker 1 azimuth (°)"."""
    words = key.replace(".", "_").split("_")
    unit = "Hz" if words[-1] == "rate" else None
    if words[-1] in _UNITS:
        unit = _UNITS[words.pop()]
    text = re.sub(r"s( \d+)\b", r"\1", " ".join(_WORDS.get(word, word) for word in words))  # one of a list
    return text[:1].upper() + text[1:] + (f" ({unit})" if unit else "")
