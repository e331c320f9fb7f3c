"""Many recordings, from a manifest with a row for each."""

import logging
from collections.abc import Callable, Mapping
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, NamedTuple

from gazebeam.errors import InputError
from gazebeam.files.output import make_folder, refuse_overwriting
from gazebeam.files.table_output import write_table
from gazebeam.files.tables import read_manifest
from gazebeam.methods.catalogue import DEFAULT, find_method
from gazebeam.parallel import Workers
from gazebeam.recordings.enhance import enhance_file
from gazebeam.recordings.settings import Job

STATUS_FILE = "batch.csv"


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
    extras: Mapping[str, str],
    workers: Workers,
    on_progress: Callable[[float], None],
) -> list[Status]:
    """`shared` holds values for empty cells, and `extras` the suffix of each further output: trace or report."""
    keys = [key for key in Job.model_fields if key not in ("trace", "report")]
    jobs, statuses, inputs = [], [], [manifest]
    for row, (place, cells) in enumerate(read_manifest(manifest, "audio", keys), 1):
        inputs += [
            manifest.parent / part.strip() for key, cell in cells.items() if key != "output" for part in cell.split("|")
        ]
        output = folder.absolute() / (
            cells.get("output") or Path(cells.get("audio", "").replace("\\", "/")).stem + ".wav"
        )
        outputs = {"output": output} | {key: output.with_suffix(suffix) for key, suffix in extras.items()}
        try:
            job = Job.parse({**shared, **cells, **outputs}, place, manifest.parent)
            if not job.output.resolve().is_relative_to(folder.resolve()):
                raise InputError(f"{place}: output must be a name inside {folder}.")
            settings = find_method(job.method).settings.parse(
                job.settings, f"{place}: {job.method or DEFAULT}", manifest.parent
            )
            jobs.append((row, job.model_copy(update={"settings": settings.model_dump(exclude_unset=True)})))
        except InputError as error:
            statuses.append(Status(row, cells.get("audio", ""), "", "failed", str(error)))
    planned = [folder / STATUS_FILE, *(path for _, job in jobs for path in job.outputs)]
    refuse_overwriting(
        planned,
        [*inputs, *(path for _, job in jobs for path in job.inputs)],
        "Name each row's file in an output column.",
    )
    for path in planned:
        make_folder(path.parent)
    for done, status in enumerate(workers.run(_attempt, jobs), 1):
        statuses.append(status)
        on_progress(done / len(jobs))
    write_table(folder / STATUS_FILE, Status._fields, sorted(statuses))
    return sorted(statuses)


def _attempt(task: tuple[int, Job]) -> Status:
    (row, job), log, notes = task, logging.getLogger("gazebeam"), BufferingHandler(100)
    notes.setLevel(logging.WARNING)
    handlers, log.handlers = log.handlers, [notes]
    try:
        enhance_file(job)
    except Exception as error:  # whatever goes wrong with one recording, the rest go on
        problem = str(error) if isinstance(error, InputError | OSError) else repr(error)
        return Status(row, str(job.audio), "", "failed", problem)
    finally:
        log.handlers = handlers
    return Status(row, str(job.audio), str(job.output), "done", " ".join(note.getMessage() for note in notes.buffer))
