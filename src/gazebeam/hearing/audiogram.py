"""Hearing thresholds, from a table in either layout or from the Clarity challenges' listeners.json."""

import logging
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from gazebeam.errors import InputError, suggest
from gazebeam.files.packed import start_of
from gazebeam.files.tables import Header, Table, find_header, plain_name, read_rows, read_table, without_remarks
from gazebeam.lazy import pl
from gazebeam.types import Mask, Real

_LOWEST_HZ, _HIGHEST_HZ = 100, 20_000
_BEST_DB_HL, _WORST_DB_HL = -20, 130
_LOWEST_NEEDED_HZ = 1000  # most ears are worse above it, so thresholds from there say little of the low sounds
_NO_RESPONSE = r"(?i)\bno response\b|n\.?r\.?|\+$|^>=?|^≥"  # as in NR, 110 NR, 110+ and >110
_LEVEL = re.compile(r"[-−>≥= ]*\d+([.,]\d+)?[+ ]*(nr)?|nr|no response", re.IGNORECASE)
_FREQUENCY_TITLE = re.compile(r"(\d+(?:[.,]\d+)?) ?(k?)(?: ?hz)?", re.IGNORECASE)  # 500, 500 Hz, 0.5 kHz or 4k
_COLUMNS = ("frequency_hz", "*_db_hl")  # of a table with a row for each frequency
_EARS = "ear|side"
_TELLING_COLUMNS = ("1000*", "1k*", "1_k*", "1_000*", _EARS)  # by which a table with a row an ear is known


class Audiogram(NamedTuple):
    """One ear's thresholds, at rising frequencies."""

    frequency_hz: Real
    threshold_db_hl: Real

    def at(self, frequency_hz: Real) -> Real:
        """Interpolated over log frequency. Beyond the ends, the nearest threshold holds."""
        return np.asarray(np.interp(np.log(frequency_hz), np.log(self.frequency_hz), self.threshold_db_hl))


class _Entries(NamedTuple):
    """One ear as its file has it."""

    frequency_hz: Real
    level_db_hl: Real  # NaN where none is given
    no_response: Mask
    places: list[str]  # where each one stands, for messages


def read_audiogram(path: Path, ear: str, listener: str | None = None) -> Audiogram:
    """The "left" or "right" ear's thresholds. `listener` picks one of the people in a JSON file."""
    if path.suffix.lower() == ".json":
        entries = _from_clarity(path, ear, listener)
    elif listener:
        raise InputError(f"--audiogram-listener picks a person from a JSON file, but {path} is a table. Leave it out.")
    elif find_header(path, _COLUMNS):
        entries = _from_column(path, ear)
    else:
        entries = _from_row(path, ear)
    return _checked(entries, path, ear)


def looks_like_audiogram(path: Path) -> bool:
    if path.suffix.lower() == ".json":
        return b"audiogram_cfs" in start_of(path)
    if find_header(path, _COLUMNS):
        return True
    header = _row_header(path)
    return header is not None and any(_FREQUENCY_TITLE.fullmatch(title.strip()) for title in header.cells)


def _checked(entries: _Entries, path: Path, ear: str) -> Audiogram:
    frequency_hz, level_db_hl, no_response, places = entries
    for index, (hz, level, place) in enumerate(zip(frequency_hz, level_db_hl, places, strict=True)):
        if not _LOWEST_HZ <= hz <= _HIGHEST_HZ or hz in frequency_hz[:index]:
            raise InputError(f"{place}: {hz:g} is repeated, or is no audiometric frequency in Hz.")
        if level < _BEST_DB_HL or level > _WORST_DB_HL:
            raise InputError(
                f"{place}: {level:g} dB HL is outside {_BEST_DB_HL} to {_WORST_DB_HL}. A loss is a positive number."
            )
    given = np.isfinite(level_db_hl)
    unheard = no_response & ~given
    if np.count_nonzero(given) < 2:
        advice = " Where there was no response, enter the highest level tried, such as 110+, or 0 for no gain."
        raise InputError(
            f"{path} needs the {ear} ear's level at two or more frequencies.{advice * bool(unheard.any())}"
        )
    if unheard.any():
        # The loss there is at least the worst one that could be measured. Assuming more would risk too much gain.
        worst_db_hl = level_db_hl[given].max()
        level_db_hl = np.where(unheard, worst_db_hl, level_db_hl)
        logging.getLogger("gazebeam").warning(
            f"{path}: the {ear} ear gave no response at {', '.join(f'{hz:g}' for hz in frequency_hz[unheard])} Hz. "
            f"That counts as {worst_db_hl:g} dB HL, the ear's worst stated level. To prescribe for a greater loss "
            "there, enter the highest level tried, such as 110+."
        )
    known = np.flatnonzero(given | unheard)
    known = known[frequency_hz[known].argsort()]
    if frequency_hz[known[0]] > _LOWEST_NEEDED_HZ:
        raise InputError(
            f"{path} has no level below {frequency_hz[known[0]]:g} Hz for the {ear} ear, and holding that one could "
            f"give low sounds far too much gain. Add a threshold at {_LOWEST_NEEDED_HZ} Hz or below."
        )
    return Audiogram(frequency_hz[known], level_db_hl[known])


def _levels(table: Table, name: str) -> tuple[Real, Mask]:
    """A column's numbers, and where it marks that there was no response."""
    marked = np.asarray(table.cells[name].str.contains(_NO_RESPONSE))
    unmarked = table.cells.with_columns(pl.col(name).str.replace_all(_NO_RESPONSE, "").str.strip_chars())
    return replace(table, cells=unmarked).numbers(name), marked


def _from_column(path: Path, ear: str) -> _Entries:
    table = read_table(path, ("frequency_hz", f"{ear}_db_hl"))
    places = [str(table.error(row, "")).removesuffix(": ") for row in range(len(table))]
    return _Entries(table.filled_numbers("frequency_hz"), *_levels(table, f"{ear}_db_hl"), places)


def _row_header(path: Path) -> Header | None:
    """The header of a table with a row for each ear, and a column for each frequency."""
    headers = (find_header(path, ("*", pattern)) for pattern in _TELLING_COLUMNS)
    header = next((one for one in headers if one and not _FREQUENCY_TITLE.fullmatch(one.cells[0].strip())), None)
    return header if header and any(re.search(r"\d", name) for name in header.names) else None


def _column_frequencies_hz(header: Header, path: Path) -> dict[str, float]:
    """By the names of the columns whose titles are frequencies."""
    frequency_hz = {}
    for name, title in zip(header.names, header.cells, strict=True):
        if found := _FREQUENCY_TITLE.fullmatch(title.strip()):
            in_thousands = found[2] or re.fullmatch(r"\d\d?[.,]\d{3}", found[1])  # 1,000 or 1.000
            frequency_hz[name] = float(found[1].replace(",", ".")) * (1000 if in_thousands else 1)
        elif re.search(r"\d", name):
            raise InputError(f"{path} has a column '{title}'. Name a frequency in Hz, such as 1000, or remove it.")
    return frequency_hz


def _from_row(path: Path, ear: str) -> _Entries:
    if not (header := _row_header(path)):
        raise InputError(
            f"{path} is no audiogram. Give it the columns frequency_hz, left_db_hl and right_db_hl, "
            "or the columns ear, 250, 500, 1000 and so on, with a row for left and one for right."
        )
    frequency_hz = _column_frequencies_hz(header, path)
    # The column of the ears' names, and those beside the frequencies, may have no title. They go by their numbers.
    ears = 1 + next(iter(header.places(_EARS)), 0)
    numbers = [number for number, name in enumerate(header.names, 1) if name in frequency_hz]
    beside = range(numbers[0] - 1, min(numbers[-1] + 1, len(header.names)) + 1)
    others = [str(number) for number in beside if number not in (ears, *numbers)]
    required = (str(ears), *frequency_hz)
    table = without_remarks(read_rows(path, header, required, others), required)
    table = table.where(np.array([plain_name(text).split("_")[0] in (ear, ear[0]) for text in table.texts(str(ears))]))
    if len(table) != 1:
        raise InputError(f"{path} has {len(table)} rows for the {ear} ear. Give it one, named '{ear}'.")
    for other in others:
        _doubt_column(table, other, among=numbers[0] < int(other) < numbers[-1])
    level_db_hl, no_response = map(np.concatenate, zip(*(_levels(table, name) for name in frequency_hz), strict=True))
    places = [f"{path}, column '{table.title(name)}'" for name in frequency_hz]
    return _Entries(np.array(list(frequency_hz.values())), level_db_hl, no_response, places)


def _doubt_column(table: Table, column: str, among: bool) -> None:
    """A column `among` the frequencies, or next to them, that holds a level may be one whose title was spoiled."""
    title, cell = table.title(column), table.text(column, 0)
    if not _LEVEL.fullmatch(cell):
        return
    problem = f"{table.path}: column {column} holds '{cell}', but its title '{title}' is no frequency"
    if among or not title[:1].isalpha():  # empty, or a spreadsheet's #REF! or ###
        raise InputError(f"{problem}. Name its frequency in Hz, such as 1000, or remove it.")
    logging.getLogger("gazebeam").warning(f"{problem}, so it is not used.")


class _ClarityListener(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)

    audiogram_cfs: list[float]
    audiogram_levels_l: list[float]
    audiogram_levels_r: list[float]


def _from_clarity(path: Path, ear: str, name: str | None) -> _Entries:
    try:
        text = path.read_text(encoding="utf-8-sig")
        listeners = TypeAdapter(dict[str, _ClarityListener]).validate_json(text)
    except (ValidationError, UnicodeDecodeError):
        listeners = {}
    if not listeners:
        raise InputError(
            f"{path} is not like Clarity's listeners.json, which gives each listener's name the lists of numbers "
            "audiogram_cfs, audiogram_levels_l and audiogram_levels_r."
        )
    if name is None and len(listeners) > 1:
        raise InputError(
            f"{path} holds {len(listeners)} listeners. Name one, such as {next(iter(listeners))}, "
            "with --audiogram-listener."
        )
    name = name or next(iter(listeners))
    if name not in listeners:
        raise InputError(f"{path} has no listener '{name}'. {suggest(name, listeners)}")
    listener, place = listeners[name], f"{path}, listener {name}"
    levels = listener.audiogram_levels_l if ear == "left" else listener.audiogram_levels_r
    if len(levels) != len(listener.audiogram_cfs):
        raise InputError(f"{place}: the {ear} ear needs a level for each of the frequencies in audiogram_cfs.")
    return _Entries(
        np.array(listener.audiogram_cfs), np.array(levels), np.zeros(len(levels), bool), [place] * len(levels)
    )
