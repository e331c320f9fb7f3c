"""A session on disk, and running it again. Every file is whole after each write, so a kill loses only a moment."""

import csv
import os
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile

from gazebeam.errors import InputError
from gazebeam.files.audio import AudioReader, audio_writer
from gazebeam.files.output import make_folder, refuse_overwriting
from gazebeam.files.table_output import as_cell
from gazebeam.files.tables import read_table
from gazebeam.files.toml import read_toml, write_toml
from gazebeam.live.chain import Chain, parse_method
from gazebeam.live.exchange import NOTES
from gazebeam.live.settings import ChainSettings
from gazebeam.types import Real

_VERSION = 1
_GAZE_COLUMNS = ("time_s", "azimuth_deg", "head_yaw_deg", "sample")
_EVENT_COLUMNS = ("time_s", "sample", "event", "value", "name")
_GAZE_EVERY_S = 0.1  # a row even without a change, so that the file is an ordinary gaze table


class Blocks(NamedTuple):
    """Successive blocks, as the audio process left them."""

    first: int
    notes: dict[str, Real]  # by the names in NOTES
    inputs: Real  # (samples, channels)
    outputs: Real


class Recorder:
    def __init__(self, folder: Path, chain: Chain) -> None:
        if folder.is_dir() and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty. Record each session into a new folder.")
        make_folder(folder)
        self._folder, self._chain, self._last = folder, chain, dict.fromkeys(NOTES, np.inf) | {"faults": 0}
        about = {"version": _VERSION, "gazebeam": version("gazebeam"), "delay_samples": chain.delay}
        write_toml(
            folder / "settings.toml", about | {"chain": _portable(chain.settings, folder)}, "A recorded session."
        )
        for name, channels in (("input", chain.channels), ("output", len(chain.array.references))):
            soundfile.SoundFile(
                folder / f"{name}.wav", "w", chain.settings.rate, channels, "FLOAT", format="RF64"
            ).close()
        self._append("gaze.csv", [_GAZE_COLUMNS])
        self._append("events.csv", [_EVENT_COLUMNS])

    def write(self, blocks: Blocks, markers: Iterable[tuple[int, str]]) -> None:
        """The tables first and the output last, so that whatever output there is can be made again."""
        (first, notes, inputs, outputs), rate, size = blocks, self._chain.settings.rate, self._chain.settings.block
        changed = {name: ~np.isclose(v, np.append(self._last[name], v[:-1]), 0, 0, True) for name, v in notes.items()}
        self._last = {name: values[-1] for name, values in notes.items()}
        sample = (first + np.arange(len(notes["condition"]))) * size
        rows = changed["gaze_deg"] | changed["yaw_deg"] | (sample % round(_GAZE_EVERY_S * rate) < size)
        gaze = zip(sample[rows] / rate, notes["gaze_deg"][rows], notes["yaw_deg"][rows], sample[rows], strict=True)
        events: list[tuple[Any, ...]] = [(number * size, "marker", text, "") for number, text in markers]
        names = [*self._chain.names, "fade out"]
        events += [
            (sample[n], "condition", (c := int(notes["condition"][n])), names[c])
            for n in np.flatnonzero(changed["condition"])
        ]
        for event, where in (
            ("dropout", notes["dropout"]),
            ("bad input", changed["silenced"] * notes["silenced"]),
            ("fault", changed["faults"]),
        ):
            events += [(at, event, "", "") for at in sample[where != 0]]
        try:
            self._append("gaze.csv", gaze)
            self._append(
                "events.csv", ((event[0] / rate, *event) for event in sorted(events, key=lambda event: event[0]))
            )
            for name, audio in (("input", inputs), ("output", outputs)):
                with soundfile.SoundFile(self._folder / f"{name}.wav", "r+") as file:
                    file.seek(0, soundfile.SEEK_END)
                    file.write(audio)
        except (OSError, soundfile.LibsndfileError, AssertionError):  # soundfile asserts that a write was complete
            kept_s = first * size / rate
            raise InputError(
                f"Could not write to {self._folder}; check that its disk has room. It holds the first {kept_s:.1f} s."
            ) from None

    def _append(self, name: str, rows: Iterable[Sequence[Any]]) -> None:
        path = self._folder / name
        whole = path.stat().st_size if path.exists() else 0
        try:
            with path.open("a", encoding="utf-8", errors="replace", newline="") as file:
                csv.writer(file, lineterminator="\n").writerows(map(as_cell, row) for row in rows)
        except OSError:
            os.truncate(path, whole)  # no half row
            raise


def _portable(settings: ChainSettings, folder: Path) -> dict[str, Any]:
    """The settings, with a copy in the folder of each file that they name."""

    def kept(value: Any) -> Any:
        if isinstance(value, tuple):
            return [kept(part) for part in value]
        if not isinstance(value, Path):
            return value
        name = f"used-{len(list(folder.glob('used-*'))) + 1}{value.suffix}"
        shutil.copyfile(value, folder / name)
        return name

    values = {key: kept(value) for key, value in settings if key in ChainSettings.model_fields and value is not None}
    methods = ((name, own.model_dump(exclude_unset=True)) for name, own in map(parse_method, settings.methods))
    texts = (f"{name}:" + ",".join(f"{key}={kept(value)}" for key, value in own.items()) for name, own in methods)
    return values | {"methods": [text.removesuffix(":") for text in texts]}


def replay(folder: Path, output: Path | None, on_progress: Callable[[float], None]) -> float:
    """Run a recorded session again. Returns the largest difference from the output that was recorded."""
    stored = read_toml(path := folder / "settings.toml")
    if stored.get("version") != _VERSION:
        raise InputError(f"{path} is not of a session that this gazebeam can read. Upgrade gazebeam.")
    refuse_overwriting([output], folder.iterdir())
    heard, played = AudioReader(folder / "input.wav"), AudioReader(folder / "output.wav")
    chain = Chain(ChainSettings.parse(stored.get("chain", {}), str(path), folder), heard.channels, folder)
    size, samples = (
        chain.settings.block,
        min(heard.samples, played.samples) // chain.settings.block * chain.settings.block,
    )
    gaze, events = read_table(folder / "gaze.csv", _GAZE_COLUMNS), read_table(folder / "events.csv", _EVENT_COLUMNS)
    switches = events.where(events.has("event", "condition"))
    tracks = [
        (table.filled_numbers("sample"), table.numbers(name))
        for table, name in ((gaze, "azimuth_deg"), (gaze, "head_yaw_deg"), (switches, "value"))
    ]
    largest, step = 0.0, 1000 * size
    with ExitStack() as stack:
        write = stack.enter_context(audio_writer(output, heard.rate, played.channels, samples)) if output else len
        for start, audio, expected in zip(
            range(0, samples, step), heard.blocks(step), played.blocks(step), strict=False
        ):
            at = np.arange(0, min(step, samples - start), size)
            held = (values[np.searchsorted(when, start + at, "right") - 1].tolist() for when, values in tracks)
            out = np.concatenate(
                [chain.process(audio[n : n + size], g, y, int(c)) for n, g, y, c in zip(at, *held, strict=True)]
            )
            largest = max(largest, float(np.abs(out - expected[: len(out)]).max()))
            write(out)
            on_progress((start + len(out)) / samples)
    return largest
