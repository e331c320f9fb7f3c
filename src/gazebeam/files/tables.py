"""Text tables, read as spreadsheets and people save them."""

import csv
import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from gazebeam.errors import InputError
from gazebeam.files.packed import start_of, unpacked_table
from gazebeam.types import Mask, Real

_HEADER_WITHIN_LINES = 100
_DELIMITERS = ",;\t| "
_NO_VALUE = ["", "na", "n/a", "#n/a", "null", "none", "-"]
_NO_DATA = "(?i)^(#( |#|$)|(total|sum)s?:?$)"  # the first cell of a comment, or of a spreadsheet's last row
_MISSPELT = 0.8  # likeness to a known name
_LINE, _OVERFLOW = "#line", "#overflow"


def plain_name(name: str) -> str:
    """A column's name in lower case, with one underscore for each run of spaces or signs."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).lower()).strip("_")


class Header(NamedTuple):
    line: int
    delimiter: str
    cells: list[str]

    @property
    def names(self) -> list[str]:
        return [plain_name(cell) for cell in self.cells]

    def places(self, pattern: str) -> list[int]:
        return [place for place, name in enumerate(self.names) if fnmatchcase(name, pattern)]


@dataclass(frozen=True)
class Table:
    """The wanted columns of a file, as text, under the names by which they were asked for."""

    path: Path
    header: Header
    cells: pl.DataFrame

    def __len__(self) -> int:
        return len(self.cells)

    def __contains__(self, name: str) -> bool:
        return name in self.cells.columns

    def title(self, name: str) -> str:
        """A column's name as the file has it."""
        return self.header.cells[self.header.places(name)[0]].strip()

    def where(self, rows: Mask) -> "Table":
        return Table(self.path, self.header, self.cells.filter(pl.Series(rows)))

    def numbers(self, name: str) -> Real:
        """A column as floats, NaN where a cell is empty. A comma is a decimal mark."""
        cells = self.cells[name]
        values = cells.cast(pl.Float64, strict=False)
        if (values.is_null() & (cells != "")).any():
            values = self._unusual_numbers(name)
        numbers = values.to_numpy(writable=True)
        for row in np.flatnonzero(np.isinf(numbers))[:1]:
            raise self.error(row, f"{self.title(name)} is '{self.text(name, row)}'. Give a finite number or none.")
        return numbers

    def filled_numbers(self, name: str) -> Real:
        """A column as floats, in which no cell may be empty."""
        values = self.numbers(name)
        for row in np.flatnonzero(np.isnan(values))[:1]:
            raise self.error(row, f"{self.title(name)} is empty. Fill it in or delete the row.")
        return values

    def ticks(self, name: str) -> Real:
        """A filled column of times in a small unit, where a point may well separate thousands."""
        self._refuse_grouping(name, self.cells[name], ".")
        return self.filled_numbers(name)

    def flags(self, name: str) -> Mask:
        """Where a column says yes: a number other than 0, or a word such as true."""
        words = self.cells[name].str.to_lowercase()
        number = words.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).fill_nan(0).fill_null(0)
        return np.asarray((number != 0) | words.is_in(["true", "yes", "valid", "wahr", "vrai"]))

    def has(self, name: str, text: str) -> Mask:
        """Where a column holds some text, in any letter case."""
        seen = self.cells[name].unique()
        alike = seen.str.normalize("NFKC").str.to_lowercase() == unicodedata.normalize("NFKC", text).lower()
        return np.asarray(self.cells[name].is_in(seen.filter(alike).implode()))

    def texts(self, name: str) -> list[str]:
        return self.cells[name].str.normalize("NFKC").to_list()

    def distinct(self, name: str) -> list[str]:
        return [text for text in self.cells[name].unique(maintain_order=True) if text]

    def text(self, name: str, row: int) -> str:
        """A cell, which is empty if the table lacks the column."""
        return str(self.cells[name][int(row)]) if name in self else ""

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.cells[_LINE][int(row)]}: {problem}")

    def _refuse_grouping(self, name: str, cells: pl.Series, mark: str) -> None:
        """If the whole column reads as well with the mark between thousands, it could be 1000 times too small."""
        marked = cells.str.contains(mark, literal=True)
        if marked.any() and cells.str.contains(rf"^(-?\d{{0,3}}|-?[1-9]\d{{0,2}}\{mark}\d{{3}})$").all():
            row = marked.arg_true()[0]
            problem = f"{self.title(name)} is '{cells[row]}', which is ambiguous."
            raise self.error(row, f"{problem} Save it without thousands separators, or with other than three decimals.")

    def _unusual_numbers(self, name: str) -> pl.Series:
        cells = self.cells[name]
        if cells.str.contains("[^!-~]").any():  # these steps are slow, and decimal commas alone do not need them
            cells = cells.str.normalize("NFKC")
            for _ in range(2):
                cells = cells.str.replace_all(r"(\d) (\d{3})", "${1}${2}")
        self._refuse_grouping(name, cells, ",")
        commas = cells.str.contains(",", literal=True)
        if commas.any() and cells.str.contains(".", literal=True).any():
            row = commas.arg_true()[0]
            problem = f"{self.title(name)} is '{cells[row]}', in a column that also has decimal points."
            raise self.error(row, f"{problem} Save it with one decimal mark and no thousands separators.")
        values = cells.str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False)
        unread = (values.is_null() & (cells != "")).arg_true()
        for row in unread.filter(~cells[unread].str.to_lowercase().is_in(_NO_VALUE))[:1]:
            raise self.error(row, f"{self.title(name)} is '{cells[row]}', which is not a plain number. Correct it.")
        return values


def find_header(path: Path, required: Sequence[str]) -> Header | None:
    """The first line with all these columns. They are given as `plain_name`s, in which * stands for anything."""
    lines = re.split("\r\n|\r|\n", start_of(path).decode("utf-8-sig", errors="replace"))[:_HEADER_WITHIN_LINES]
    for number, line in enumerate(lines, 1):
        for delimiter in filter(line.__contains__, _DELIMITERS) if len(required) > 1 else _DELIMITERS:
            header = Header(number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
            places = [header.places(name) for name in required]
            # Prose above the table may mention the columns; split at spaces it would pass for the header.
            if all(places) and (delimiter != " " or [0] in places):
                return header
    return None


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """The named columns (see `find_header`). Empty rows, comments, totals and repeated headers are passed over."""
    if (header := find_header(path, required)) is None:
        raise InputError(f"{path} has no header with the columns {', '.join(required)}. Save it so, as CSV in UTF-8.")
    places = {name: header.places(name) for name in (*required, *optional)}
    for name, found in places.items():
        if len(found) > 1:
            raise InputError(f"{path} has two columns named {name}. Remove or rename one.")
    wanted = {name: found[0] for name, found in places.items() if found}
    try:
        cells = _cells(path, header, wanted)
    except pl.exceptions.PolarsError:
        raise InputError(f"{path} is damaged, perhaps by a stray quotation mark. Save it again as CSV.") from None
    table = Table(path, header, cells)
    for row in (cells[_OVERFLOW] != "").arg_true()[:1]:
        problem = f"there are more cells than the {len(header.cells)} column names."
        raise table.error(row, f"{problem} With decimal commas, separate cells by semicolons.")
    if not len(table):
        raise InputError(f"{path} has a header but no rows.")
    return table


def read_manifest(path: Path, first: str, keys: Collection[str]) -> list[tuple[str, dict[str, str]]]:
    """Where each row stands, and its filled cells. Other columns are the user's notes, unless they look misspelt."""
    table = read_table(path, [first], [key for key in keys if key != first])
    for name in set(table.header.names) - set(keys):
        if close := get_close_matches(name, keys, 1, _MISSPELT):
            raise InputError(f"{path} has a column '{name}'. Did you mean '{close[0]}'? If not, give it another name.")
    rows = table.cells.iter_rows(named=True)
    return [(f"{path}, line {row[_LINE]}", {key: row[key] for key in keys if row.get(key)}) for row in rows]


def _cells(path: Path, header: Header, wanted: dict[str, int]) -> pl.DataFrame:
    def column(place: int) -> pl.Expr:
        return pl.col(str(place)).fill_null("").str.strip_chars(" \t\r\"'\u00a0\ufeff")

    width, (key, key_place) = len(header.cells), next(iter(wanted.items()))
    with unpacked_table(path) as plain:
        rows = pl.scan_csv(
            plain,
            has_header=False,
            separator=header.delimiter,
            skip_lines=header.line,
            eol_char="\n" if b"\n" in start_of(path) or b"\r" not in start_of(path) else "\r",
            schema={str(place): pl.String for place in range(width + 1)},
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            raise_if_empty=False,
            encoding="utf8-lossy",
            glob=False,
            row_index_name=_LINE,
            row_index_offset=header.line + 1,
        ).filter(~pl.col("0").fill_null("").str.contains(_NO_DATA))
        rows = rows.select(_LINE, *(column(place).alias(name) for name, place in (wanted | {_OVERFLOW: width}).items()))
        filled = pl.any_horizontal(pl.col(name) != "" for name in wanted)
        return rows.filter(filled & (pl.col(key) != header.cells[key_place].strip())).collect()
