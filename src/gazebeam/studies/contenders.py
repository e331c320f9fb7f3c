"""The methods that a study compares, each with one value for every swept setting."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from os.path import exists, isfile
from pathlib import Path
from typing import Any

from gazebeam.errors import InputError
from gazebeam.files.ledger import file_digest
from gazebeam.files.output import paths_in
from gazebeam.methods.base import Method
from gazebeam.methods.catalogue import METHODS, find_method
from gazebeam.report.results import NOISY
from gazebeam.studies.fingerprints import Fingerprints
from gazebeam.studies.plugins import PluginSource, read_plugin
from gazebeam.studies.settings import MethodEntry
from gazebeam.studies.sweeps import as_text, variants


@dataclass(frozen=True)
class Contender:
    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    folder: Path = Path()  # that paths in the settings are relative to
    uses_gaze: bool = False
    plugin: PluginSource | None = None
    files: tuple[Path, ...] = ()  # that it reads
    version: str = ""  # a fingerprint of all that decides its output, given the sound and the gaze


def find_contenders(
    entries: tuple[MethodEntry, ...], listener: int, path: Path, prints: Fingerprints
) -> dict[str, Contender]:
    """By their labels, starting with `noisy`. `path` is the study's file."""
    found = {NOISY: Contender(NOISY, version=NOISY)}
    for number, entry in enumerate(entries, 1):
        if entry.name == NOISY and not entry.file:
            continue
        source = f"{path}: methods[{number}]"
        for swept, settings in variants(entry.settings, entry.sweep, source):
            label = " ".join([entry.label or entry.name, *(f"{key}={as_text(v)}" for key, v in swept.items())])
            if label in found:
                raise InputError(f"{source} is a second '{label}'. Tell them apart with a label.")
            own = {key: _for_listener(value, listener) for key, value in settings.items()}
            found[label] = _contender(entry, own, source, path.parent.absolute(), prints)
    return found


def _for_listener(value: Any, listener: int) -> Any:
    return value.replace("{listener}", str(listener)) if isinstance(value, str) else value


def _contender(
    entry: MethodEntry, settings: dict[str, Any], source: str, folder: Path, prints: Fingerprints
) -> Contender:
    plugin = None
    files: list[Path] = []
    if entry.file:
        code, files = read_plugin(entry.file, entry.name)
        names = [file.relative_to(entry.file.parent).as_posix() for file in (entry.file, *files)]
        plugin = PluginSource(entry.file, entry.name, file_digest(entry.file), prints.of(names, files))
        files = [*files, *_named_in(settings, folder)]
    else:
        code = _built_in(entry.name, source)
    uses_gaze = entry.uses_gaze
    if isinstance(code, Method):
        if code.gaze == "needed" and not uses_gaze:
            raise InputError(f"{source}: {entry.name} needs gaze, so it cannot have uses_gaze = false.")
        uses_gaze = uses_gaze and code.gaze != "unused"
        resolved = code.settings.parse(settings, source, folder).model_dump()
        files += paths_in(resolved)
    else:  # a function declares no types, so any text that names a file beside the study is taken for its path
        beside = {key: folder / value for key, value in settings.items() if isinstance(value, str) and value}
        resolved = settings = settings | {key: path for key, path in beside.items() if isfile(path)}  # noqa: PTH113
    version = prints.of(entry.name, plugin and plugin.version, resolved, files, uses_gaze)
    return Contender(entry.name, settings, folder, uses_gaze, plugin, tuple(files), version)


def _built_in(name: str, source: str) -> Method:
    if "." in name and name not in METHODS:
        entry = f'{{ name = "{name}", file = "{name.partition(".")[0]}.py" }}'
        raise InputError(f"{source}: There is no built-in method '{name}'. For your own, name its file: {entry}.")
    try:
        return find_method(name)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def _named_in(value: Any, folder: Path) -> Iterator[Path]:
    """The files and folders that any text in a user's settings names, since their method may read them."""
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _named_in(item, folder)
    elif isinstance(value, str) and exists(path := folder / value):  # noqa: PTH110, SIM102 (any text may be tried)
        if not folder.resolve().is_relative_to(path.resolve()):  # text such as "" or "/" is not meant as a folder
            yield path
