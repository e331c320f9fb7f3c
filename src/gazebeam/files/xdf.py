"""Streams of an XDF file, as Lab Streaming Layer's recorder writes it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gazebeam.errors import InputError, needing_extra, suggest
from gazebeam.files.packed import require_file, start_of
from gazebeam.types import Real

MAGIC = b"XDF:"


class Stream(NamedTuple):
    labels: list[str]
    rate: float  # as declared
    time_s: Real  # on the recorder's clock
    values: Any  # (samples, channels)


def is_xdf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def list_streams(path: Path) -> list[dict[str, Any]]:
    with _reading(path) as pyxdf:
        return list(pyxdf.resolve_streams(path))


def read_stream(path: Path, name: str | None, how_to_name: str) -> Stream:
    """The times are as they were stamped: smoothing them would rest on a declared rate, which is often wrong."""
    streams = [one for one in list_streams(path) if one["channel_format"] != "string"]
    chosen = [one["stream_id"] for one in streams if one["name"] == name]
    if not chosen:
        choice = suggest(name or "", [str(one["name"]) for one in streams])
        raise InputError(f"Name one of the streams in {path} with {how_to_name}. {choice}")
    with _reading(path) as pyxdf:  # a sender that restarts leaves several streams of one name
        parts = [one for one in pyxdf.load_xdf(path, chosen, dejitter_timestamps=False)[0] if len(one["time_stamps"])]
        if parts:
            time_s, values = (np.concatenate([one[key] for one in parts]) for key in ("time_stamps", "time_series"))
            return Stream(
                _labels(parts[0]["info"], values.shape[1]), float(parts[0]["info"]["nominal_srate"][0]), time_s, values
            )
    raise InputError(f"The stream '{name}' in {path} has no samples.")


def _labels(info: Any, count: int) -> list[str]:
    try:
        labels = [channel["label"][0] or "" for channel in info["desc"][0]["channels"][0]["channel"]]
    except (IndexError, KeyError, TypeError):  # the description is optional
        labels = []
    return (labels + [""] * count)[:count]


class _Complaints(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        raise _DamageError


class _DamageError(BaseException):
    """Not an Exception, which pyxdf would catch, skipping the damaged part without a word."""


@contextmanager
def _reading(path: Path) -> Iterator[Any]:
    with needing_extra("xdf", "Reading XDF"):
        import pyxdf
    require_file(path)
    if not is_xdf(path):
        raise InputError(f"{path} is not an XDF file{', as it is packed' * start_of(path).startswith(MAGIC)}.")
    log, complaints = logging.getLogger("pyxdf"), _Complaints(logging.ERROR)
    log.addHandler(complaints)
    try:
        with np.errstate(all="ignore"):
            yield pyxdf
    except (Exception, _DamageError):  # pyxdf raises whatever its parsing runs into
        raise InputError(f"{path} is truncated or damaged. Copy it again, or repair it with pyxdf.") from None
    finally:
        log.removeHandler(complaints)
