"""Text tables, read as spreadsheets and people save them."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from gazebeam.errors import InputError
from gazebeam.files.output import replacing
from gazebeam.types import Real

MAX_BYTES = 2**30  # over a day of gaze at 200 Hz
_HEADER_WITHIN_LINES = 100
_DELIMITERS = ",;\t| "
_NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "null", "none", "-"})
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Table:
    """The wanted columns of a file, as text."""

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]  # where each row stands in the file

    def numbers(self, name: str) -> Real:
        """A column as floats, NaN where a cell is empty. A comma is a decimal mark."""
        cells = self.columns[name]
        try:
            values = np.array([float(cell) if cell else np.nan for cell in cells])
        except ValueError:
            self._refuse_mixed_marks(name)
            values = np.array([self.number(name, row) for row in range(len(cells))])
        for row in np.flatnonzero(np.isinf(values))[:1]:
            raise self.error(row, f"{name} is '{cells[row]}'. Give a finite number or leave the cell empty.")
        return values

    def filled_numbers(self, name: str) -> Real:
        """A column as floats, in which no cell may be empty."""
        values = self.numbers(name)
        for row in np.flatnonzero(np.isnan(values))[:1]:
            raise self.error(row, f"{name} is empty. Fill it in or delete the row.")
        return values

    def text(self, name: str, row: int) -> str:
        """A cell, which is empty if the table lacks the column."""
        return self.columns[name][row].strip() if name in self.columns else ""

    def file(self, name: str, row: int) -> Path | None:
        """A cell that names a file, relative to the table's folder."""
        return self.path.parent / text.replace("\\", "/") if (text := self.text(name, row)) else None

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {problem}")

    def number(self, name: str, row: int) -> float:
        cell = self.text(name, row)
        if cell.lower() in _NO_VALUE:
            return np.nan
        try:
            return float(cell.lstrip("'").replace(",", ".").replace("−", "-"))
        except ValueError:
            raise self.error(row, f"{name} is '{cell}', which is not a plain number. Correct the cell.") from None

    def _refuse_mixed_marks(self, name: str) -> None:
        cells = self.columns[name]
        comma = next((row for row, cell in enumerate(cells) if "," in cell), None)
        if comma is not None and any("." in cell for cell in cells):
            problem = f"{name} is '{cells[comma]}', in a column that also has decimal points."
            raise self.error(comma, f"{problem} Save it with one decimal mark and no thousands separators.")


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """Read the named columns from under the first line that has all the required ones.

    Names match in any letter case, and with spaces or brackets for underscores. Empty rows, `#` comments and
    repeats of the header are passed over.
    """
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MiB for a table. Split it.")
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        try:
            header_line, delimiter, header = _find_header(path, file, required)
            names = [_plain(cell) for cell in header]
            wanted = [name for name in (*required, *optional) if name in names]
            for name in wanted:
                if names.count(name) > 1:
                    raise InputError(f"{path} has two columns named {name}. Remove or rename one.")
            places = [names.index(name) for name in wanted]
            table = Table(path, {name: [] for name in wanted}, [])
            _read_rows(table, file, delimiter, header, header_line, places)
        except csv.Error as error:
            raise InputError(f"{path} is not a readable table ({error}). Save it as CSV in UTF-8.") from None
    if not table.lines:
        raise InputError(f"{path} has a header but no rows.")
    return table


def _plain(name: str) -> str:
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def _find_header(path: Path, lines: Iterable[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(islice(lines, _HEADER_WITHIN_LINES), 1):
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            # Prose above the table may mention the columns; split at spaces it would pass for the header.
            if set(required) <= set(map(_plain, cells)) and (delimiter != " " or _plain(cells[0]) in required):
                return number, delimiter, cells
    raise InputError(f"{path} has no header with the columns {', '.join(required)}. Save it so, as CSV in UTF-8.")


def _read_rows(
    table: Table, lines: Iterable[str], delimiter: str, header: list[str], header_line: int, places: list[int]
) -> None:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    columns = list(zip(table.columns.values(), places, strict=True))
    for row in reader:
        if not "".join(row).strip() or row == header or row[0].startswith("#"):
            continue
        table.lines.append(header_line + reader.line_num)
        if len(row) != len(header):
            if any(row[len(header) :]):
                problem = f"{len(row)} cells under {len(header)} column names."
                raise table.error(-1, f"{problem} With decimal commas, separate cells by semicolons.")
            row += [""] * len(header)
        for column, place in columns:
            column.append(row[place])


@contextmanager
def table_writer(path: Path, header: Sequence[str]) -> Iterator[Callable[[Iterable[Iterable[object]]], None]]:
    """Yield a function that appends rows to a CSV file. None and NaN become empty cells."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(_cell, header))
        yield lambda rows: writer.writerows(map(_cell, row) for row in rows)


def write_table(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    with table_writer(path, header) as write:
        write(rows)


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if value != value else f"{value:.10g}"
    if isinstance(value, str) and value.startswith(_FORMULA_STARTS):
        return f"'{value}"  # or a spreadsheet would run it
    return value
