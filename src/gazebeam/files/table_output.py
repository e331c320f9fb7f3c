"""Writing CSV files."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

import numpy as np

from gazebeam.files.output import replacing
from gazebeam.lazy import pl
from gazebeam.types import Real

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_WRITES_AT_ONCE = 256


@contextmanager
def number_writer(path: Path, header: Sequence[str]) -> Iterator[Callable[[Real], None]]:
    """Yield a function that appends (rows, columns) of numbers to a CSV file. NaN becomes an empty cell."""
    waiting: list[Real] = [np.empty((0, len(header)))]

    def flush() -> None:
        rows = pl.from_numpy(np.concatenate(waiting), list(header), orient="row").fill_nan(None)
        rows.write_csv(file, include_header=file.tell() == 0)
        del waiting[1:]

    def append(rows: Real) -> None:
        waiting.append(rows)
        if len(waiting) > _WRITES_AT_ONCE:
            flush()

    with replacing(path) as draft, draft.open("wb", buffering=0) as file:
        yield append
        flush()


def write_table(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Rows of text and numbers. None and NaN become empty cells."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", errors="replace", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(map(as_cell, row) for row in chain([header], rows))


def as_cell(value: object) -> object:
    if isinstance(value, float):
        return "" if value != value else f"{value:.10g}"
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return f"'{value}"  # or a spreadsheet would run it
    return value
