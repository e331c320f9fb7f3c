"""A session on disk. Every file is whole after each write, so a kill loses only a moment."""

import csv
import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from gazebeam.errors import InputError
from gazebeam.files.output import make_folder
from gazebeam.files.table_output import as_cell
from gazebeam.files.toml import write_toml
from gazebeam.hearing.limiter import NOTICEABLE_DB
from gazebeam.live.chain import Chain
from gazebeam.live.events import Event, Kind, Timed
from gazebeam.live.exchange import Blocks
from gazebeam.live.settings import ChainSettings, LiveSettings
from gazebeam.settings import assignments
from gazebeam.types import Mask
from gazebeam.version import __version__

VERSION = 2
GAZE_COLUMNS = ("time_s", "azimuth_deg", "head_yaw_deg", "sample")
EVENT_COLUMNS = ("time_s", "sample", "event", "value", "name")
METHOD_FOLDER = "methods"
_EVERY_S = 0.1  # a row of gaze even without a change, so that the file is an ordinary gaze table; a row of limiting


class Recorder:
    """It writes nothing until there is sound, so a session that fails to start leaves nothing in a retry's way."""

    def __init__(self, folder: Path, chain: Chain, settings: LiveSettings) -> None:
        self._folder, self._chain, self._settings = folder, chain, settings
        self._last: dict[str, float] = {}  # the notes of the last block written
        self._held = ExitStack()

    def close(self) -> None:
        self._held.close()

    def write(self, blocks: Blocks, events: Iterable[Timed]) -> None:
        """The tables first and the output last, so that whatever output there is can be made again."""
        samples, notes, inputs, outputs = blocks
        rate = self._settings.rate
        on_tick = samples % round(_EVERY_S * rate) < self._settings.block
        rows = self._changed(blocks, "gaze_deg") | self._changed(blocks, "yaw_deg") | on_tick
        gaze = zip(samples[rows] / rate, notes["gaze_deg"][rows], notes["yaw_deg"][rows], samples[rows], strict=True)
        events = sorted([*events, *self._noted_events(blocks)], key=lambda timed: timed.sample)
        try:
            if not self._last:
                self._begin()
            self._append("gaze.csv", gaze)
            self._append("events.csv", ((sample / rate, sample, *event) for sample, event in events))
            for name, audio in (("input", inputs), ("output", outputs)):
                with soundfile.SoundFile(self._folder / f"{name}.wav", "r+") as file:
                    file.seek(0, soundfile.SEEK_END)
                    file.write(audio)
        except (OSError, soundfile.LibsndfileError, AssertionError):  # soundfile asserts that a write was complete
            raise InputError(
                f"Could not write to {self._folder}; check that its disk has room. "
                f"It holds the first {samples[0] / rate:.1f} s."
            ) from None
        self._last = {name: values[-1] for name, values in notes.items()}

    def _changed(self, blocks: Blocks, name: str) -> Mask:
        values = blocks.notes[name]
        before = np.append(self._last.get(name, np.inf), values[:-1])
        return np.asarray(~np.isclose(values, before, rtol=0, atol=0, equal_nan=True))

    def _noted_events(self, blocks: Blocks) -> Iterator[Timed]:
        samples, notes = blocks.samples, blocks.notes
        for sample in samples[notes["dropout"] > 0]:
            yield Timed(sample, Event(Kind.DROPOUT))
        for sample in samples[(notes["silenced"] > 0) & self._changed(blocks, "silenced")]:
            yield Timed(sample, Event(Kind.BAD_INPUT))
        ticks = samples // round(_EVERY_S * self._settings.rate)
        limited = notes["limiter_db"] >= NOTICEABLE_DB
        for tick in np.unique(ticks[limited]):
            within = limited & (ticks == tick)
            yield Timed(samples[within][0], Event(Kind.LIMITER, round(notes["limiter_db"][within].max(), 2)))

    def _begin(self) -> None:
        about = {"version": VERSION, "gazebeam": __version__, "delay_samples": self._chain.conditions.delay}
        write_toml(self._folder / "settings.toml", about | {"chain": self._portable()}, "A recorded session.")
        for file in self._settings.method_file:
            (self._folder / METHOD_FOLDER).mkdir(exist_ok=True)
            shutil.copyfile(file, self._folder / METHOD_FOLDER / file.name)
        for name, channels in (("input", self._chain.channels), ("output", len(self._chain.array.ears))):
            path = self._folder / f"{name}.wav"
            soundfile.SoundFile(path, "w", self._settings.rate, channels, "FLOAT", format="RF64").close()
        self._append("gaze.csv", [GAZE_COLUMNS])
        self._append("events.csv", [EVENT_COLUMNS])
        # On Windows, a spreadsheet or a player that opens a file can forbid writing to it, unless a writer came first.
        for name in ("input.wav", "output.wav", "gaze.csv", "events.csv"):
            self._held.enter_context((self._folder / name).open("ab"))

    def _portable(self) -> dict[str, Any]:
        """The settings, with a copy in the folder of each file that they name."""
        given = {key: getattr(self._settings, key) for key in ChainSettings.model_fields}
        labels = []
        for choice in self._chain.conditions.choices.values():
            name, _, text = choice.label.partition(":")
            own = assignments(text) | {key: self._kept(path) for key, path in choice.files.items()}
            labels.append(f"{name}:{','.join(f'{key}={value}' for key, value in own.items())}" if own else name)
        return {key: self._kept(value) for key, value in given.items() if value is not None} | {"methods": labels}

    def _kept(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return [self._kept(part) for part in value]
        if not isinstance(value, Path):
            return value
        name = f"used-{len(list(self._folder.glob('used-*'))) + 1}{value.suffix}"
        shutil.copyfile(value, self._folder / name)
        return name

    def _append(self, name: str, rows: Iterable[Sequence[Any]]) -> None:
        path = self._folder / name
        whole = path.stat().st_size if path.exists() else 0
        try:
            with path.open("a", encoding="utf-8", errors="replace", newline="") as file:
                csv.writer(file, lineterminator="\n").writerows(map(as_cell, row) for row in rows)
        except OSError:
            os.truncate(path, whole)  # no half row
            raise


@contextmanager
def reserving(folder: Path) -> Iterator[None]:
    """Make sure of a new or empty folder. If it was new and nothing gets recorded, it is removed again."""
    existed = folder.exists()
    if folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Record each session into a new folder.")
    make_folder(folder)
    try:
        yield
    finally:
        if not existed:
            with suppress(OSError):
                folder.rmdir()
