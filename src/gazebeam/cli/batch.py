import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gazebeam.cli import common
from gazebeam.errors import InputError
from gazebeam.startup import quick_imports


def batch(
    manifest: Annotated[
        Path, Argument(metavar="MANIFEST.csv", help="A row a recording; columns are enhance's options.")
    ],
    output: common.Folder,
    array: common.ArrayFile = None,
    mics: common.Mics = None,
    method: common.MethodName = None,
    method_file: common.MethodFiles = None,
    settings: common.MethodSettings = None,
    trace: Annotated[bool, Option("--trace", help="Write a trace beside each output.")] = False,
    report: Annotated[bool, Option("--report", help="Write a report beside each output.")] = False,
    jobs: common.Jobs = None,
    scheduler: common.Scheduler = None,
) -> None:
    """Enhance many recordings. The options here fill a manifest's empty cells."""
    with quick_imports():
        from gazebeam.methods.catalogue import find_method
        from gazebeam.parallel import Workers
        from gazebeam.recordings.batch import STATUS_FILE, run_batch

    method_files = [file.absolute() for file in method_file or ()]
    shared = common.given({"array": array and array.absolute(), "mics": mics, "method": method})
    if settings:  # checked here, since any files that they name are relative to this folder
        chosen = find_method(method, method_files)
        shared["settings"] = chosen.settings.parse(",".join(settings), chosen.name).model_dump(exclude_unset=True)
    extras = [key for key, wanted in (("trace", trace), ("report", report)) if wanted]
    with common.progress_bar("Enhancing") as show:
        statuses = run_batch(manifest, output, shared, extras, Workers(jobs, scheduler), show, method_files)
    for status in statuses:
        if status.message:
            print(f"Row {status.row} ({status.status}): {status.message}", file=sys.stderr)
    if failed := sum(status.status == "failed" for status in statuses):
        raise InputError(f"{failed} of {len(statuses)} recordings failed. {output / STATUS_FILE} lists them.")
    print(f"Enhanced {len(statuses)} recording(s) into {output}.")
