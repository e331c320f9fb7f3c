from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from gazebeam.cli.common import Jobs, progress_bar
from gazebeam.errors import needing_extra

app = Typer(help="Fit a model from data.", no_args_is_help=True)

ModelFile = Annotated[Path, Option("--output", "-o", metavar="FILE.npz", help="The model to write.")]
SpeechFolders = Annotated[list[Path], Option(metavar="DIR", help="Folder of clean speech. Repeat it for several.")]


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


@app.command()
def directionality(
    speech: SpeechFolders,
    output: ModelFile,
    array: Annotated[Path | None, Option(metavar="FILE", help="SOFA file. [default: random synthetic heads]")] = None,
    paper_room: Annotated[bool, Option("--paper-room", help="Only the paper's room. [default: random rooms]")] = False,
    mixtures: Annotated[int, Option(min=2, max=2000, metavar="N", help="Training mixtures of 3 s.")] = 240,
    steps: Annotated[int, Option(min=1, metavar="N", help="Gradient steps for each network.")] = 4000,
    jobs: Jobs = None,
) -> None:
    """Train the estimators of the wiener- and pmwf- methods."""
    from gazebeam.parallel import Workers
    from gazebeam.training.directionality import train_directionality

    with progress_bar("Training") as show:
        train_directionality(speech, array, output, paper_room, mixtures, steps, Workers(jobs), show)
    print(f"Use it with: --method wiener-dir --set model={output}")


@app.command()
def attend(
    speech: SpeechFolders,
    output: ModelFile,
    noise: Annotated[Path | None, Option(metavar="DIR", help="Folder of recorded noise.")] = None,
    start: Annotated[Path | None, Option(metavar="FILE.npz", help="A model to go on from.")] = None,
    rounds: Annotated[int, Option(min=2, metavar="N", help="Each ends with a checkpoint.")] = 68,
    examples: Annotated[
        int, Option("--examples", "--lessons", min=1, metavar="N", help="New scenes of 14.4 s in each round.")
    ] = 100,
    steps: Annotated[int, Option(min=1, metavar="N", help="The mixer's gradient steps in each round.")] = 300,
    device: Annotated[str | None, Option(metavar="NAME", help="For torch. [default: cuda if there is one]")] = None,
    bfloat16: Annotated[bool, Option("--bfloat16", help="Faster on processors that have this number type.")] = False,
    jobs: Annotated[int, Option(min=1, metavar="N", help="Cores beside the one that trains the mixer.")] = 1,
) -> None:
    """Train the default method's networks. The same command resumes from FILE.npz.work."""
    with needing_extra("train", "Training attend"):
        from gazebeam.training.attend import Recipe, train_attend

    with progress_bar("Training") as show:
        train_attend(Recipe(speech, noise, rounds, examples, steps, start, bfloat16), output, device, jobs, show)
    print(f"Use it with: --set model={output}")
