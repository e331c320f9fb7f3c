"""What several commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

Folder = Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="Folder for the results.")]
ArrayFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="SOFA file of the microphones. [default: the built-in head]")
]
SpeechFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Folder of clean speech. [default: the built-in synthetic voices]")
]
Jobs = Annotated[int | None, typer.Option(min=1, metavar="N", help="Processes to use. [default: one a core]")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this dask.distributed cluster.")]


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that shows the share done, on standard error if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda share: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task(label, total=1)
        yield lambda share: progress.update(task, completed=share)
