"""Many recordings, from a manifest with a row for each."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from os.path import abspath, isfile
from pathlib import Path
from typing import Any, NamedTuple

from gazebeam.checks.doubts import Caller
from gazebeam.errors import InputError
from gazebeam.files.drafts import LockedError
from gazebeam.files.manifests import read_manifest
from gazebeam.files.output import claiming, refuse_overwriting
from gazebeam.files.table_output import write_table
from gazebeam.methods.base import Method
from gazebeam.methods.catalogue import find_method
from gazebeam.methods.user_files import UserCodeError
from gazebeam.parallel import Workers
from gazebeam.recordings.enhance import enhance_file
from gazebeam.recordings.notices import collecting_warnings
from gazebeam.recordings.settings import Job, split_files
from gazebeam.version import __version__

STATUS_FILE = "batch.csv"
EXTRAS = {"trace": ".csv", "report": ".html"}  # further outputs, which take the name of a row's audio output
_COLUMNS = [key for key in Job.model_fields if key not in EXTRAS]


class Status(NamedTuple):
    row: int
    audio: str
    output: str
    status: str  # "done" or "failed"
    message: str


def run_batch(
    manifest: Path,
    folder: Path,
    shared: Mapping[str, Any],
    extras: Sequence[str],
    workers: Workers,
    on_progress: Callable[[float], None],
    method_files: Sequence[Path] = (),
) -> list[Status]:
    """`shared` holds values for empty cells, and `extras` names the wanted EXTRAS. Only `method_files` are ever run."""
    folder = Path(abspath(folder))  # noqa: PTH100 (as a job's paths are)
    method_named = cache(partial(find_method, files=method_files))
    jobs: dict[int, Job] = {}
    statuses = []
    inputs = [manifest, *method_files]
    for row, (place, cells) in enumerate(read_manifest(manifest, "audio", _COLUMNS), 1):
        inputs += _named_files(cells, manifest.parent)  # a failed row's files must not be replaced either
        try:
            job = Job.parse({**shared, **cells, **_outputs(cells, folder, extras)}, place, manifest.parent)
            jobs[row] = _checked(job, method_named(job.method), place, manifest.parent, folder)
        except InputError as error:
            statuses.append(Status(row, cells.get("audio", ""), "", "failed", _problem(error)))
    inputs += [path for job in jobs.values() for path in job.inputs]
    planned = [folder / STATUS_FILE, *(path for job in jobs.values() for path in job.outputs)]
    refuse_overwriting(planned, inputs, "Name each row's file in an output column.")

    def names(paths: Sequence[Path]) -> list[str]:
        return [path.relative_to(folder).as_posix() for path in paths]

    files = list(filter(isfile, inputs))  # results may well go into a tracker's folder
    with claiming(folder, "batch", names(planned), files, keep_earlier=True) as claim:
        tasks = [(row, job.moved(folder, claim.draft)) for row, job in jobs.items()]
        for done, status in enumerate(workers.run(partial(_attempt, method_files), tasks), 1):
            job = jobs[status.row]
            if status.status == "done":
                try:
                    claim.publish(names(job.outputs))
                    status = status._replace(output=str(job.output))
                except LockedError as error:
                    status = status._replace(status="failed", message=str(error))
                claim.remove_stale(among=names([job.output.with_suffix(suffix) for suffix in EXTRAS.values()]))
            statuses.append(status._replace(message=status.message.replace(str(claim.draft), str(folder))))
            on_progress(done / len(jobs))
        rows = ((*status, __version__) for status in sorted(statuses))
        write_table(claim.draft / STATUS_FILE, [*Status._fields, "release"], rows)
    return sorted(statuses)


def _named_files(cells: Mapping[str, str], folder: Path) -> Iterator[Path]:
    for key, cell in cells.items():
        if not key.endswith("output"):
            yield from (folder / name.replace("\\", "/") for name in split_files(cell) if name)


def _outputs(cells: Mapping[str, str], folder: Path, extras: Sequence[str]) -> dict[str, Any]:
    def stem(name: str) -> str:
        return Path(name.replace("\\", "/")).stem

    output = folder / (cells.get("output") or stem(cells.get("audio", "")) + ".wav")
    outputs: dict[str, Any] = {"output": output} | {key: output.with_suffix(EXTRAS[key]) for key in extras}
    if "shadow_output" in cells:
        outputs["shadow_output"] = [folder / name for name in split_files(cells["shadow_output"])]
    elif "shadow" in cells:
        parts = split_files(cells["shadow"])
        outputs["shadow_output"] = [output.with_stem(f"{output.stem}-{stem(part)}") for part in parts]
    return outputs


def _checked(job: Job, method: Method, place: str, source: Path, folder: Path) -> Job:
    """The job, with the files in its method's settings found from the manifest's folder, `source`."""
    for path in job.outputs:
        if folder not in path.parents or not path.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{place}: output must be a name inside {folder}.")
    settings = method.settings.parse(job.settings, f"{place}: {method.name}", source)
    return job.model_copy(update={"settings": settings.model_dump(exclude_unset=True)})


def _attempt(method_files: Sequence[Path], task: tuple[int, Job]) -> Status:
    row, job = task
    with collecting_warnings(quiet=True) as warnings:
        try:
            enhance_file(job, caller=Caller.MANIFEST, method_files=method_files)
        except Exception as error:  # whatever goes wrong with one recording, the rest go on
            return Status(row, str(job.audio), "", "failed", _problem(error))
    return Status(row, str(job.audio), "", "done", Caller.MANIFEST.reword(" ".join(warnings)))


def _problem(error: Exception) -> str:
    if isinstance(error, UserCodeError | OSError):
        return str(error)
    return Caller.MANIFEST.reword(str(error)) if isinstance(error, InputError) else repr(error)
