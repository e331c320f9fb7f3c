"""Text tables, read as spreadsheets and people save them."""

from __future__ import annotations

import csv
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gazebeam.errors import InputError
from gazebeam.files.aligned import without_padding
from gazebeam.files.packed import start_of, unpacked_table
from gazebeam.lazy import pl
from gazebeam.types import Integer, Mask, Real

_HEADER_WITHIN_LINES = 100
_DELIMITERS = ",;\t| "
NO_VALUE = ("", "na", "n/a", "#n/a", "null", "none", "-", ".")
COMMENT, _TOTAL = "^#( |#|$)", "(?i)^(total|sum)s?:?$"  # a row's first cell
_NUMBER = r"(?i)^[-+−]?([.,]?\d[\d., ]*(e[-+]?\d+)?|nan)$"
_YES, _NO = ("true", "yes", "valid", "wahr", "vrai"), ("false", "no", "invalid", "falsch", "faux", *NO_VALUE)
_NOT_UTF_8 = "\ufffd"  # what stands for such a byte after decoding
_LINE, _OVERFLOW, _FIRST = "#line", "#overflow", "#first"


def plain_name(name: str) -> str:
    """A column's name in lower case, with one underscore for each run of spaces or signs."""
    return re.sub(r"[\W_]+", "_", unicodedata.normalize("NFKC", name).lower()).strip("_")


@lru_cache(len(_DELIMITERS) * _HEADER_WITHIN_LINES)  # each format's columns are sought in the same lines
def _plain_names(*cells: str) -> tuple[str, ...]:
    return tuple(map(plain_name, cells))


class Header(NamedTuple):
    line: int  # the rows start after it
    delimiter: str
    cells: list[str]

    @property
    def names(self) -> list[str]:
        return list(_plain_names(*self.cells))

    def places(self, pattern: str) -> list[int]:
        """The columns with a `plain_name`, in which * stands for anything, or with a number from 1.

        A pattern may have several names with | between them, of which the first that is there counts.
        """
        names = self.names
        for wanted in pattern.split("|"):
            stem = wanted.partition("*")[0]  # which rules most names out quickly
            if found := [at for at, name in enumerate(names) if name.startswith(stem) and fnmatchcase(name, wanted)]:
                return found
        return [int(pattern) - 1] if is_column_number(pattern) and int(pattern) <= len(names) else []


def is_column_number(name: str) -> bool:
    return name.isdecimal() and int(name) > 0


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

    @property
    def lines(self) -> Integer:
        """Each row's line in the file."""
        return self.cells[_LINE].to_numpy().astype(int)

    def title(self, name: str) -> str:
        """A column's name as the file has it."""
        return self.header.cells[self.header.places(name)[0]].strip()

    def where(self, rows: Mask) -> Table:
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
        cells = self.cells[name]
        seen = cells.unique()
        words = seen.str.to_lowercase()
        number = words.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        yes = seen.filter((number.fill_nan(0).fill_null(0) != 0) | words.is_in(_YES))
        unknown = seen.filter(number.is_null() & ~words.is_in(_YES + _NO))
        if len(unknown) and not len(yes):  # beside a word for yes, any other word means no
            row = cells.is_in(unknown.implode()).arg_true()[0]
            problem = f"{self.title(name)} is '{cells[row]}', which is neither yes nor no."
            raise self.error(row, f"{problem} Write 1 and 0, or true and false.")
        return np.asarray(cells.is_in(yes.implode()))

    def has(self, name: str, text: str) -> Mask:
        """Where a column holds some text, in any letter case."""
        seen = self.cells[name].unique()
        alike = seen.str.normalize("NFKC").str.to_lowercase() == unicodedata.normalize("NFKC", text).lower()
        return np.asarray(self.cells[name].is_in(seen.filter(alike).implode()))

    def texts(self, name: str) -> list[str]:
        self.require_utf_8(name)
        return self.cells[name].str.normalize("NFKC").to_list()

    def distinct(self, name: str) -> list[str]:
        self.require_utf_8(name)
        return [text for text in self.cells[name].unique(maintain_order=True) if text]

    def text(self, name: str, row: int) -> str:
        """A cell, which is empty if the table lacks the column."""
        return str(self.cells[name][int(row)]) if name in self else ""

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.cells[_LINE][int(row)]}: {problem}")

    def require_utf_8(self, name: str) -> None:
        """For a column of names or paths, in which a lost letter could make two of them alike."""
        for row in self.cells[name].str.contains(_NOT_UTF_8, literal=True).arg_true()[:1]:
            problem = f"{self.title(name)} is '{self.text(name, row)}', which is not UTF-8 text."
            raise self.error(row, f'{problem} Save the table as "CSV UTF-8".')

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
        cells = cells.replace(".", "")  # a lost sample, and no decimal point
        self._refuse_grouping(name, cells, ",")
        commas = cells.str.contains(",", literal=True)
        if commas.any() and cells.str.contains(".", literal=True).any():
            row = commas.arg_true()[0]
            problem = f"{self.title(name)} is '{cells[row]}', in a column that also has decimal points."
            raise self.error(row, f"{problem} Save it with one decimal mark and no thousands separators.")
        values = cells.str.replace_many([",", "−"], [".", "-"]).cast(pl.Float64, strict=False)
        unread = (values.is_null() & (cells != "")).arg_true()
        for row in unread.filter(~cells[unread].str.to_lowercase().is_in(NO_VALUE))[:1]:
            raise self.error(row, f"{self.title(name)} is '{cells[row]}', which is not a plain number. Correct it.")
        return values


def first_lines(path: Path) -> list[str]:
    """Those within which a header is sought."""
    return re.split("\r\n|\r|\n", start_of(path).decode("utf-8-sig", errors="replace"))[:_HEADER_WITHIN_LINES]


def split_line(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _possible_headers(path: Path, required: Sequence[str]) -> Iterator[Header]:
    """The lines that name any of these columns."""
    lines = first_lines(path)
    for number, (line, below) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
        if line.startswith("# ") and len(line.split()) == len(below.split()) + 1:  # as NumPy's savetxt writes it
            line = line.removeprefix("# ")
        for delimiter in filter(line.__contains__, _DELIMITERS) if len(required) > 1 else _DELIMITERS:
            header = Header(number, delimiter, split_line(line, delimiter))
            named = [header.places(name) for name in required if not is_column_number(name)]
            # Prose above the table may mention the columns; split at spaces it would pass for the header.
            if any(named) and (delimiter != " " or [0] in named):
                yield header


def find_header(path: Path, required: Sequence[str]) -> Header | None:
    """The first line with all these columns, which are given as for `Header.places`."""
    return next((one for one in _possible_headers(path, required) if all(map(one.places, required))), None)


def nearest_header(path: Path, required: Sequence[str]) -> tuple[Header, list[str]] | None:
    """The line with the most of these columns, and those that it lacks."""
    headers = _possible_headers(path, required)
    lacking = ((header, [name for name in required if not header.places(name)]) for header in headers)
    return min(lacking, key=lambda pair: len(pair[1]), default=None)


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """The named columns (see `Header.places`). Empty rows, comments, totals and repeated headers are passed over."""
    return without_remarks(read_rows(path, require_header(path, required), required, optional), required)


def require_header(path: Path, required: Sequence[str]) -> Header:
    if header := find_header(path, required):
        return header
    problem = f"{path} has no header with the columns {', '.join(required)}."
    if near := nearest_header(path, required):
        header, lacking = near
        raise InputError(f"{problem} Line {header.line} lacks {', '.join(lacking)}. {listed_columns(header)}")
    raise InputError(f"{problem} Save it so, as CSV in UTF-8.")


def listed_columns(header: Header, most: int = 20) -> str:
    names = [cell.strip() for cell in header.cells if cell.strip()]
    return f"It has: {', '.join(names[:most])}{' and more' * (len(names) > most)}."


def read_rows(path: Path, header: Header, required: Sequence[str], optional: Sequence[str] = ()) -> Table:
    """The rows below a header in which any of these columns is filled, with comments and totals among them."""
    places = {name: header.places(name) for name in (*required, *optional)}
    for name, found in places.items():
        if len(found) > 1:
            numbers = " and ".join(str(place + 1) for place in found[:2])
            remedy = "Remove or rename one, or give its number if a layout names it."
            raise InputError(f"{path} has two columns named {name}, numbers {numbers}. {remedy}")
        if not found and name in required:
            raise InputError(f"{path} has no column {name}. {listed_columns(header)}")
    wanted = {name: found[0] for name, found in places.items() if found}
    try:
        return Table(path, header, _cells(path, header, wanted))
    except pl.exceptions.PolarsError:
        raise InputError(f"{path} is damaged, perhaps by a stray quotation mark. Save it again as CSV.") from None


def possible_remarks(table: Table) -> Mask:
    """The rows that start as a comment or a spreadsheet's total does."""
    return np.asarray(table.cells[_FIRST].is_not_null())


def without_remarks(table: Table, required: Sequence[str]) -> Table:
    """A row that starts with "# " or "Total" is data if its required cells are like those of other rows.

    So "# 3" and "Total" can be a trial's label or a talker's name. A last row that adds a column up is a total.
    """
    remarks = possible_remarks(table)
    if remarks.any():
        alike = np.ones(len(table), bool)
        timed = _kinds(table.cells[required[0]]) == "number"  # such a row may be a lost sample
        for name in required:
            kinds = _kinds(table.cells[name])
            usual = kinds != "empty" if remarks.all() else np.isin(kinds, np.unique(kinds[~remarks]))
            alike &= usual | (timed & (kinds == "empty"))
        alike[-1] &= not _adds_up(table, required)
        table = table.where(~remarks | alike)
    return checked_rows(table)


def checked_rows(table: Table) -> Table:
    for row in (table.cells[_OVERFLOW] != "").arg_true()[:1]:
        problem = f"there are more cells than the {len(table.header.cells)} column names."
        raise table.error(row, f"{problem} With decimal commas, separate cells by semicolons.")
    if not len(table):
        raise InputError(f"{table.path} has a header but no rows.")
    return table


def _kinds(cells: pl.Series) -> Real:
    return np.select(
        [np.asarray(cells.str.to_lowercase().is_in(NO_VALUE)), np.asarray(cells.str.contains(_NUMBER))],
        ["empty", "number"],
        "text",
    )


def _adds_up(table: Table, columns: Sequence[str]) -> bool:
    """Whether the last row is called a total, and holds the sum of one of these columns."""
    if len(table) < 3 or not re.search(_TOTAL, table.cells[_FIRST][-1] or ""):
        return False
    for name in columns:
        numbers = table.cells[name].str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).to_numpy()
        if np.isclose(numbers[-1], np.nansum(numbers[:-1]), rtol=1e-3):
            return True
    return False


def _cells(path: Path, header: Header, wanted: dict[str, int]) -> pl.DataFrame:
    def column(place: int) -> pl.Expr:
        return pl.col(str(place)).str.strip_chars(" \t\r\"'\0\u00a0\ufeff").fill_null("")  # a crash leaves zeros

    start = start_of(path)
    width, first = len(header.cells), pl.col("0")
    remark = pl.when(first.str.contains(f"{COMMENT}|{_TOTAL}")).then(first)
    named = {name: header.cells[place].strip() for name, place in wanted.items() if not name.isdecimal()}
    with unpacked_table(path) as plain:
        rows = pl.scan_csv(
            without_padding(plain.read_bytes(), header.line, width, path) if header.delimiter == " " else plain,
            has_header=False,
            separator=header.delimiter,
            skip_lines=header.line,
            eol_char="\r" if header.delimiter != " " and b"\r" in start and b"\n" not in start else "\n",
            schema={str(place): pl.String for place in range(width + 1)},
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            raise_if_empty=False,
            encoding="utf8-lossy",
            glob=False,
            row_index_name=_LINE,
            row_index_offset=header.line + 1,
        )
        columns = (column(place).alias(name) for name, place in (wanted | {_OVERFLOW: width}).items())
        rows = rows.select(_LINE, remark.alias(_FIRST), *columns)
        rows = rows.filter(pl.any_horizontal(pl.col(name) != "" for name in wanted))
        if named:  # files that were pasted together repeat their header
            rows = rows.filter(~pl.all_horizontal(pl.col(name) == title for name, title in named.items()))
        return rows.collect()
