from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

app = Typer(help="Fit a model from data.", no_args_is_help=True)

ModelFile = Annotated[Path, Option("--output", "-o", metavar="FILE.npz", help="The model to write.")]


@app.command()
def gaze_table(
    manifest: Annotated[Path, Argument(metavar="TRIALS.csv", help="A row a trial: gaze, and turns or voices.")],
    output: ModelFile,
    listener: Annotated[str | None, Option(metavar="NAME", help="Only this listener's rows. [default: all]")] = None,
) -> None:
    """Fit where a listener looks, given who talks, for bayes-audio-gaze."""
    from gazebeam.training.gaze_table import train_gaze_table

    made = train_gaze_table(manifest, output, listener)
    print(f"Fitted on {made['single_talk_s']} s of single talk in {made['trials']} trial(s).")
    print(f"Use it with: --method bayes-audio-gaze --set gaze_table={output}")
