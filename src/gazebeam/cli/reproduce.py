from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

from typer import Option

from gazebeam.cli.common import ArrayFile, Folder, Jobs, Scheduler, SpeechFolder, progress_bar
from gazebeam.errors import InputError


class Experiment(StrEnum):
    FEASIBILITY = "feasibility"
    CONVERSATION = "conversation"
    DIRECTIONALITY = "directionality"


def reproduce(
    experiment: Experiment,
    output: Folder,
    array: ArrayFile = None,
    speech: SpeechFolder = None,
    train_speech: Annotated[
        Path | None, Option(metavar="DIR", help="Other talkers, to train directionality. [default: half of --speech]")
    ] = None,
    quick: Annotated[bool, Option("--quick", help="A small part of it, to try it out.")] = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Repeat an experiment of the papers."""
    from gazebeam.parallel import Workers
    from gazebeam.studies.reproductions.common import Reproduction

    if train_speech and experiment != Experiment.DIRECTIONALITY:
        raise InputError(f"{experiment} trains nothing on speech. Leave --train-speech out.")
    with progress_bar("Reproducing") as show:
        job = Reproduction(output, array, speech, train_speech, quick, Workers(jobs, scheduler), show)
        import_module(f"gazebeam.studies.reproductions.{experiment}").reproduce(job)
    print(f"Wrote summary.csv, results.csv and report.html in {output}.")
