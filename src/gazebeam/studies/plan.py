"""From a study's settings to every score that it asks for, each with the key that it is stored under."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple
from itertools import chain, product
from pathlib import Path
from typing import Any, NamedTuple

from gazebeam.arrays.array import Array
from gazebeam.arrays.matching import match_array
from gazebeam.arrays.sofa import read_array
from gazebeam.checks.doubts import Caller, stop_or_warn
from gazebeam.errors import InputError, suggest
from gazebeam.files.output import paths_in
from gazebeam.files.toml import read_toml
from gazebeam.hearing.audiogram import read_audiogram
from gazebeam.metrics.catalogue import METRICS, require_installed
from gazebeam.recordings.inputs import open_recording, recording_doubts
from gazebeam.report.results import NOISY, Condition
from gazebeam.scenes.settings import SceneSettings
from gazebeam.scenes.speech import speech_name
from gazebeam.studies.answers import LIMITING, Question
from gazebeam.studies.contenders import Contender, find_contenders
from gazebeam.studies.fingerprints import Fingerprints, digest
from gazebeam.studies.material import Hearing, open_reference
from gazebeam.studies.messages import about
from gazebeam.studies.scene_entries import SweptScene, swept_scenes
from gazebeam.studies.scene_metrics import TALKER_GAIN, talker_gains
from gazebeam.studies.settings import MAX_SCORES, Aid, ArrayEntry, StudySettings


class Cell(NamedTuple):
    """One method on one hearing, and with one hearing stage if the study has any."""

    condition: Condition
    method: str
    hearing: Hearing
    contender: Contender
    key: str  # of the method's output and of the span that is scored
    aid: Aid | None
    aid_key: str

    def question(self, metric: str) -> Question:
        return Question(metric, self.aid if metric in METRICS or metric == LIMITING else None)

    def key_of(self, metric: str) -> str:
        return f"{self.key} {metric} {self.aid_key if self.question(metric).aid else ''}"


class _Heard(NamedTuple):
    """One scene or recording, with one listener and one array."""

    condition: Condition
    hearing: Hearing
    gaze_key: str  # a fingerprint of the gaze


class Plan:
    """All of a study's input is checked here, before any work."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.study = StudySettings.parse(read_toml(path), str(path), path.parent)
        require_installed(self.study.metrics)
        self.warnings: list[str] = []
        self._read = {path, *paths_in(self.study.model_dump())}
        self._prints = Fingerprints()
        self._aided_ears: set[str] = set()
        self._arrays: dict[Any, Array] = {}
        self._contenders: dict[int, dict[str, Contender]] = {}
        self.cells = list(self._cells())  # in order, with all those of one scene and listener together
        self.scores = [(cell, metric) for cell in self.cells for metric in self._metrics(cell)]

    @property
    def files(self) -> list[Path]:
        """Those that the study reads."""
        return [path for path in self._read if path.is_file()]

    def _cells(self) -> Iterator[Cell]:
        labels = list(self._contenders_for(self.study.listeners[0] if self.study.listeners else 1))
        self._require_compared(labels)
        aids: list[tuple[Aid | None, str]]
        aids = [(aid, self._prints.of(aid.model_dump(exclude={"name"}))) for aid in self.study.audiograms]
        aids = aids or [(None, "")]
        scenes = self._scenes()
        self._require_size(len(scenes) * len(labels) * len(aids))
        for condition, hearing, gaze_key in (*self._simulated(scenes), *self._recorded()):
            heard_key = self._prints.of(self._prints.code, hearing.sound, hearing.mics, hearing.assume_built_in)
            scored_key = f"{heard_key} {hearing.ears} {hearing.skip_s}"
            for aid, aid_key in aids:
                aided = condition._replace(audiogram=aid.label) if aid else condition
                for label, contender in self._contenders_for(condition.listener or 1).items():
                    key = digest([scored_key, contender.version, gaze_key if contender.uses_gaze else ""])
                    yield Cell(aided, label, hearing, contender, key, aid, aid_key)

    def _require_compared(self, labels: list[str]) -> None:
        for label in chain.from_iterable(self.study.compare):
            if label not in labels:
                raise InputError(
                    f"{self.path}: compare names '{label}', which is not a method here. {suggest(label, labels)}"
                )

    def _require_size(self, cells_per_trial: int) -> None:
        """`cells_per_trial` counts the scenes, methods and hearing stages."""
        study = self.study
        trials = len(study.seeds) * len(study.listeners or [1])
        scores = cells_per_trial * trials * len(study.arrays) * len(study.metrics)
        if scores > MAX_SCORES:
            raise InputError(f"{self.path} asks for {scores:,} scores, over the limit of {MAX_SCORES:,}. Split it.")

    def _metrics(self, cell: Cell) -> Iterator[str]:
        """`noisy` has no beam and no filters, so it has only the metrics that compare two signals."""
        source = cell.hearing.source
        for metric in self.study.metrics:
            if metric not in METRICS and cell.method == NOISY:
                continue
            if metric == TALKER_GAIN and isinstance(source, SceneSettings):
                yield from talker_gains(source) or [metric]  # which then says that there is no other talker
            else:
                yield metric

    def _contenders_for(self, listener: int) -> dict[str, Contender]:
        if listener not in self._contenders:
            found = self._contenders[listener] = find_contenders(self.study.methods, listener, self.path, self._prints)
            self._read.update(file for contender in found.values() for file in contender.files)
        return self._contenders[listener]

    def _scenes(self) -> list[SweptScene]:
        scenes = list(swept_scenes(self.study.scenes, self.path))
        groups = {recording.group for recording in self.study.recordings}
        for scene in scenes:
            if scene.swept and scene.name in groups:
                raise InputError(
                    f"{self.path}: '{scene.name}' names a swept scene and a group of recordings. Rename one."
                )
            self._read.update(paths_in([scene.file, scene.settings.model_dump()]))
        return scenes

    def _simulated(self, scenes: list[SweptScene]) -> Iterator[_Heard]:
        study = self.study
        for (name, swept, scene, _), seed, number in product(scenes, study.seeds, study.listeners or [None]):
            listener = scene.listener if number is None else scene.listener.model_copy(update={"number": number})
            trial = scene.model_copy(update={"seed": seed, "listener": listener})
            speech = speech_name(scene.speech)
            skip_s = scene.lead_in_s if study.skip_s is None else study.skip_s
            for entry, label, array in self._labelled(self._array_for(entry, scene) for entry in study.arrays):
                condition = Condition(name, swept, label, len(array.mics), array.name, speech, seed, listener.number)
                settings, picked = self._rendering(trial, entry.file or scene.array, array.mics)
                sound = self._prints.of(
                    settings.model_dump(exclude=None if scene.listener_changes_sound else {"listener"})
                )
                hearing = Hearing(settings, sound, picked, entry.assume_built_in, study.ears, skip_s)
                yield _Heard(condition, hearing, self._prints.of(listener))

    def _array_for(self, entry: ArrayEntry, scene: SceneSettings) -> Array:
        if entry.file:
            return self._array(entry.file, entry.mics or None)
        return self._array(scene.array, entry.mics or scene.mics)

    def _rendering(
        self, scene: SceneSettings, file: Path | None, mics: tuple[str, ...]
    ) -> tuple[SceneSettings, tuple[str, ...] | None]:
        """The scene to render for these microphones, and the ones to pick from the result, if it has others.

        All of an array file's microphones are rendered at once, so that the entries that pick from it share the work.
        That cannot be done where an entry gives the file's receivers other names.
        """
        if file and set(mics) <= set(self._array(file, None).mics):
            return scene.model_copy(update={"array": file, "mics": None}), mics
        return scene.model_copy(update={"array": file, "mics": mics}), None

    def _recorded(self) -> Iterator[_Heard]:
        names: list[tuple[str, str]] = []
        if self.study.recordings and any(entry.file for entry in self.study.arrays):
            raise InputError(f"{self.path}: a recording names its own array, so arrays may only pick its mics.")
        for recording in self.study.recordings:
            name = recording.name or str(Path(recording.audio.parent.name, recording.audio.name))
            if (recording.group, name) in names:
                raise InputError(f"{self.path} has two recordings called '{name}'. Give each a name.")
            names.append((recording.group, name))
            uses_gaze = any(contender.uses_gaze for contender in self._contenders_for(1).values())
            with about(name, self.warnings):
                inputs = open_recording(recording)
                stop_or_warn(recording_doubts(recording, inputs, uses_gaze=uses_gaze), Caller.COMMAND)
                arrays = [inputs.array.select(entry.mics or inputs.array.mics) for entry in self.study.arrays]
                open_reference(recording, inputs, arrays)
            self._read.update(inputs.gaze.files if inputs.gaze else ())
            sound = self._prints.of(recording.model_dump(exclude={"name", "group"}))
            # The gaze as it was read and aligned, since files that nobody named may have had a part in that.
            gaze_key = self._prints.of(inputs.gaze and astuple(inputs.gaze.gaze))
            for entry, label, array in self._labelled(arrays):
                condition = Condition(recording.group, {}, label, len(array.mics), array.name, "recorded", name, None)
                skip_s = self.study.skip_s or 0
                hearing = Hearing(recording, sound, array.mics, entry.assume_built_in, self.study.ears, skip_s)
                yield _Heard(condition, hearing, gaze_key)

    def _labelled(self, arrays: Iterable[Array]) -> Iterator[tuple[ArrayEntry, str, Array]]:
        """From what each of the study's array entries comes to, for one scene or recording."""
        labels: list[str] = []
        for entry, array in zip(self.study.arrays, arrays, strict=True):
            label = entry.label(len(array.mics))
            if label in labels:
                raise InputError(f"{self.path} has two arrays called '{label}'. Give each a name.")
            labels.append(label)
            self._require_audiograms(tuple(array.ears))
            yield entry, label, array

    def _array(self, file: Path | None, mics: tuple[str, ...] | None) -> Array:
        if (key := (file, mics)) not in self._arrays:
            with about(str(self.path), self.warnings):
                self._arrays[key] = match_array(read_array(file) if file else None, mics)
        return self._arrays[key]

    def _require_audiograms(self, ears: tuple[str, ...]) -> None:
        for aid, ear in product(self.study.audiograms, sorted(set(ears) - self._aided_ears)):
            with about(aid.label, self.warnings):
                read_audiogram(aid.audiogram, ear, aid.audiogram_listener)
        self._aided_ears.update(ears)
