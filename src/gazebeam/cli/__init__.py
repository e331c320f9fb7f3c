"""The `gazebeam` command. Each subcommand imports what it needs only when it runs, so that help is instant."""

import logging
import signal
import sys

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


class _Notices(logging.Handler):
    """Looks standard error up for each message, because a progress bar takes it over."""

    def emit(self, record: logging.LogRecord) -> None:
        print("Warning: " * (record.levelno >= logging.WARNING) + record.getMessage(), file=sys.stderr)


def main() -> None:
    log = logging.getLogger("gazebeam")
    log.setLevel(logging.INFO)
    log.handlers = [_Notices()]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # unwind as for Ctrl-C, leaving no drafts
    try:
        app(prog_name="gazebeam")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
