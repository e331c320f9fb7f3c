"""From a study's settings to every score that it asks for, each with the key that it is stored under."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from os.path import isfile
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from gazebeam.arrays.array import Array
from gazebeam.arrays.matching import match_array
from gazebeam.arrays.sofa import read_array
from gazebeam.errors import InputError, suggest
from gazebeam.files.toml import read_toml
from gazebeam.methods.catalogue import find_method
from gazebeam.recordings.inputs import open_recording
from gazebeam.report.results import NOISY, Condition
from gazebeam.scenes.settings import SceneSettings
from gazebeam.scenes.speech import speech_name
from gazebeam.studies.fingerprints import Fingerprints, digest
from gazebeam.studies.plugins import load_plugin
from gazebeam.studies.settings import MAX_SCORES, ArrayEntry, MethodEntry, StudySettings, overridden, variants
from gazebeam.studies.trials import Contender, Hearing


class Cell(NamedTuple):
    """One method on one hearing."""

    condition: Condition
    method: str
    hearing: Hearing
    contender: Contender
    key: str


@dataclass
class Planner:
    study: StudySettings
    path: Path

    def __post_init__(self) -> None:
        self._prints = Fingerprints()
        self._arrays: dict[Any, Array] = {}
        self._contenders: dict[int, dict[str, Contender]] = {}

    def cells(self) -> Iterator[Cell]:
        """In order, with all the cells of one scene and listener together."""
        labels = list(self._contenders_for(1))
        for label in (label for pair in self.study.compare for label in pair):
            if label not in labels:
                raise InputError(
                    f"{self.path}: compare names '{label}', which is not a method here. {suggest(label, labels)}"
                )
        for condition, hearing, gaze in (*self._simulated(len(labels)), *self._recorded()):
            heard = self._prints.of(self._prints.code, hearing.sound, hearing.mics, hearing.assume_built_in)
            scored = f"{heard} {hearing.ears} {hearing.skip_s}"
            for label, contender in self._contenders_for(condition.listener or 1).items():
                key = digest([scored, contender.version, gaze if contender.uses_gaze else ""])
                yield Cell(condition, label, hearing, contender, key)

    def _contenders_for(self, listener: int) -> dict[str, Contender]:
        if listener not in self._contenders:
            found = self._contenders[listener] = {NOISY: Contender(NOISY, {}, version=NOISY)}
            for number, entry in enumerate(self.study.methods, 1):
                source = f"{self.path}: methods[{number}]"
                for swept, settings in variants(entry.settings, entry.sweep, source) if entry.name != NOISY else ():
                    label = " ".join([entry.label or entry.name, *(f"{key}={_text(v)}" for key, v in swept.items())])
                    if label in found:
                        raise InputError(f"{source} is a second '{label}'. Tell them apart with a label.")
                    found[label] = self._contender(entry, _for_listener(settings, listener), source)
        return self._contenders[listener]

    def _contender(self, entry: MethodEntry, settings: dict[str, Any], source: str) -> Contender:
        if entry.file:
            code = load_plugin(entry.file, entry.name, uuid4().hex).files
            beside = {key: self.path.parent.absolute() / v for key, v in settings.items() if isinstance(v, str) and v}
            files = {key: path for key, path in beside.items() if isfile(path)}  # noqa: PTH113 (any text may be tried)
            version = self._prints.of(entry.name, code, settings, files)
            return Contender(entry.name, settings | files, entry.uses_gaze, entry.file, version)
        try:
            method = find_method(entry.name)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
        checked = method.settings.parse(settings, source, self.path.parent)
        version = self._prints.of(entry.name, checked)
        return Contender(entry.name, checked.model_dump(), method.gaze != "unused", version=version)

    def _simulated(self, methods: int) -> Iterator[tuple[Condition, Hearing, str]]:
        study, scenes = self.study, list(self._scenes())
        trials = len(scenes) * len(study.seeds) * len(study.listeners or [1])
        if (scores := trials * len(study.arrays) * methods * len(study.metrics)) > MAX_SCORES:
            raise InputError(f"{self.path} asks for {scores:,} scores, over the limit of {MAX_SCORES:,}. Split it.")
        for (name, swept, scene), seed, number in product(scenes, study.seeds, study.listeners or [None]):
            listener = scene.listener if number is None else scene.listener.model_copy(update={"number": number})
            moves = listener.head_turns or listener.gaze
            arrays = (
                self._array(e.file or scene.array, e.mics or (None if e.file else scene.mics)) for e in study.arrays
            )
            for entry, label, array in self._labelled(arrays):
                file = entry.file or scene.array
                # All of an array file's microphones are rendered once, and each entry takes its own from them.
                rendered = self._array(file, None).mics if file else array.mics
                mics = array.mics if set(array.mics) <= set(rendered) else None
                changes = {
                    "seed": seed,
                    "listener": listener,
                    "array": file,
                    "mics": None if file and mics else array.mics,
                }
                settings = scene.model_copy(update=changes)
                sound = self._prints.of(settings if moves else settings.model_dump(exclude={"listener"}))
                skip_s = scene.lead_in_s if study.skip_s is None else study.skip_s
                speech = speech_name(scene.speech)
                condition = Condition(name, swept, label, len(array.mics), array.name, speech, seed, listener.number)
                hearing = Hearing(settings, sound, mics, entry.assume_built_in, study.ears, skip_s)
                yield condition, hearing, self._prints.of(listener)

    def _scenes(self) -> Iterator[tuple[str, dict[str, Any], SceneSettings]]:
        names: list[str] = []
        for number, entry in enumerate(self.study.scenes, 1):
            source, keys = f"{self.path}: scenes[{number}]", dict(entry)
            file, sweep = keys.pop("file", None), keys.pop("sweep", {})
            name = str(keys.pop("name", Path(str(file)).stem if file else f"scene {number}"))
            if name in names:
                raise InputError(f"{source} is a second '{name}'. Give each scene a name of its own.")
            names.append(name)
            if "seed" in keys or (isinstance(sweep, dict) and "seed" in sweep):
                raise InputError(f"{source}: seed is set by the study. List them in `seeds`, at the top.")
            if file:
                path = self.path.parent / str(file)
                base = SceneSettings.parse(read_toml(path), str(path), path.parent)
                keys = overridden(base.model_dump(mode="json", exclude_none=True), keys, source)
            for swept, values in variants(keys, sweep, source):
                shown = {
                    key: v if isinstance(v, int | float) and not isinstance(v, bool) else _text(v)
                    for key, v in swept.items()
                }
                yield name, shown, SceneSettings.parse(values, source, self.path.parent)

    def _recorded(self) -> Iterator[tuple[Condition, Hearing, str]]:
        names: list[tuple[str, str]] = []
        if self.study.recordings and any(entry.file for entry in self.study.arrays):
            raise InputError(f"{self.path}: a recording names its own array, so arrays may only pick its mics.")
        for recording in self.study.recordings:
            name = recording.name or str(Path(recording.audio.parent.name, recording.audio.name))
            if (recording.group, name) in names:
                raise InputError(f"{self.path} has two recordings called '{name}'. Give each a name.")
            names.append((recording.group, name))
            inputs = open_recording(recording)
            tracked = inputs.gaze  # which may have read files beside the one that is named
            found = [*tracked.files, tracked.gaze.time_s[[0, -1]].tolist()] if tracked else []
            sound = self._prints.of(recording.model_dump(exclude={"name", "group"}), found)
            for entry, label, array in self._labelled(
                inputs.array.select(e.mics or inputs.array.mics) for e in self.study.arrays
            ):
                condition = Condition(recording.group, {}, label, len(array.mics), array.name, "recorded", name, None)
                skip_s = self.study.skip_s or 0
                yield (
                    condition,
                    Hearing(recording, sound, array.mics, entry.assume_built_in, self.study.ears, skip_s),
                    "",
                )

    def _labelled(self, arrays: Iterable[Array]) -> Iterator[tuple[ArrayEntry, str, Array]]:
        """From what each of the study's array entries comes to, for one scene or recording."""
        labels: list[str] = []
        for entry, array in zip(self.study.arrays, arrays, strict=True):
            assumed = ", built-in head assumed" * entry.assume_built_in
            label = entry.name or f"{entry.file.stem + ', ' if entry.file else ''}{len(array.mics)} mics{assumed}"
            if label in labels:
                raise InputError(f"{self.path} has two arrays called '{label}'. Give each a name.")
            labels.append(label)
            yield entry, label, array

    def _array(self, file: Path | None, mics: tuple[str, ...] | None) -> Array:
        if (key := (file, mics)) not in self._arrays:
            self._arrays[key] = match_array(read_array(file) if file else None, mics)
        return self._arrays[key]


def _for_listener(settings: dict[str, Any], listener: int) -> dict[str, Any]:
    return {key: v.replace("{listener}", str(listener)) if isinstance(v, str) else v for key, v in settings.items()}


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)
