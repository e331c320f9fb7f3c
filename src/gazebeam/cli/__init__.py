"""The `gazebeam` command. Each subcommand imports what it needs only when it runs, so that help is instant."""

import atexit
import gc
import io
import logging
import signal
import sys
from typing import Annotated

import typer

from gazebeam.cli import (
    array,
    batch,
    demo,
    enhance,
    evaluate,
    inspect,
    live,
    methods,
    replay,
    reproduce,
    score,
    simulate,
    train,
)
from gazebeam.errors import InputError
from gazebeam.version import __version__

app = typer.Typer(
    help="Gaze-steered speech enhancement for hearing-aid microphones. Azimuths are positive to the left.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (demo, enhance, batch, inspect, methods, score, simulate, evaluate, reproduce, live, replay):
    app.command()(getattr(module, module.__name__.rpartition(".")[2]))
app.add_typer(array.app, name="array")
app.add_typer(train.app, name="train")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"gazebeam {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the release and exit.")
    ] = False,
) -> None:
    """The options that stand before a command."""


class _Notices(logging.Handler):
    """Looks standard error up for each message, because a progress bar takes it over."""

    def emit(self, record: logging.LogRecord) -> None:
        print("Warning: " * (record.levelno >= logging.WARNING) + record.getMessage(), file=sys.stderr)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as standard error does: cp1252 has no Γ, nor every name
    log = logging.getLogger("gazebeam")
    log.setLevel(logging.INFO)
    log.handlers = [_Notices()]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind as for Ctrl-C, leaving no drafts
    atexit.register(gc.freeze)  # or Python would search all of its objects for garbage once more as it ends
    try:
        app(prog_name="gazebeam")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
