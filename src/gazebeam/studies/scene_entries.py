"""From a study's [[scenes]] to the settings of each scene, for each combination of its swept values."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gazebeam.errors import InputError
from gazebeam.scenes.settings import SceneSettings, read_scene
from gazebeam.studies.sweeps import as_column, overridden, variants


class SweptScene(NamedTuple):
    name: str
    swept: dict[str, Any]  # the swept keys, with their values here
    settings: SceneSettings
    file: Path | None  # that the entry starts from


def swept_scenes(entries: Sequence[Mapping[str, Any]], study: Path) -> Iterator[SweptScene]:
    names = set()
    for number, entry in enumerate(entries, 1):
        source = f"{study}: scenes[{number}]"
        keys = dict(entry)
        named_file = keys.pop("file", None)
        file = study.parent / str(named_file) if named_file else None
        sweep = keys.pop("sweep", {})
        name = str(keys.pop("name", file.stem if file else f"scene {number}"))
        if name in names:
            raise InputError(f"{source} is a second '{name}'. Give each scene a name of its own.")
        names.add(name)
        if "seed" in keys or (isinstance(sweep, dict) and "seed" in sweep):
            raise InputError(f"{source}: seed is set by the study. List them in `seeds`, at the top.")
        if file:
            keys = overridden(read_scene(file).model_dump(mode="json", exclude_none=True), keys, source)
        for swept, values in variants(keys, sweep, source):
            columns = {key: as_column(value) for key, value in swept.items()}
            yield SweptScene(name, columns, SceneSettings.parse(values, source, study.parent), file)
