"""Training attend's networks.

The networks steer what the engine learns of the noise, so their features depend on their own weights. Training
therefore goes in rounds: while one round's steps are taken, the next round's examples are made with the latest weights.
"""

import logging
import shutil
import subprocess
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gazebeam.errors import InputError
from gazebeam.files.output import make_folder, replacing
from gazebeam.methods.attend.model import Model, read_attend, write_attend
from gazebeam.parallel import cores
from gazebeam.scenes.speech import Speech, audio_files, speech_name
from gazebeam.training.examples import write_examples
from gazebeam.training.trainer import Trainer
from gazebeam.version import __version__

_KEPT_ROUNDS = 16  # whose examples are trained on
_LEARNING_RATE = 3e-3
_LEARNING_RATE_GOING_ON = 8e-4  # from a trained model, which a higher one would first undo
_WARM_UP_STEPS = 40
_DECAY_SHARE = 0.7  # of the rounds, at the end, over which the rate falls to zero
_EXACT_SHARE = 0.03  # of the rounds, at the end, that are in float32 as the engine is
_PATIENCE_S = 600  # of a worker between rounds; those of a run that was killed leave after it
_TRACKER_SHARE = 0.9  # of the mixer's steps that the tracker takes, since it needs fewer


@dataclass(frozen=True)
class Recipe:
    speech: Sequence[Path]
    noise: Path | None
    rounds: int
    examples: int  # new ones a round
    steps: int  # of the mixer, a round
    start: Path | None = None  # a model to go on from
    bfloat16: bool = False


def train_attend(
    recipe: Recipe,
    output: Path,
    device: str | None,
    jobs: int,
    on_progress: Callable[[float], None] = lambda share: None,
) -> None:
    """This process trains the mixer, while `jobs` others train the tracker and make examples. A run can resume."""
    speech = Speech.find(*recipe.speech)
    noises = audio_files(recipe.noise) if recipe.noise else []
    start = read_attend(recipe.start)._asdict() if recipe.start else {}
    torch.manual_seed(0)
    trainers = {name: Trainer(name, _device(device), start.get(name)) for name in Model._fields}
    made = {
        "speech": [speech_name(folder) for folder in recipe.speech],
        "talkers": len(speech.voices),
        "noises": [file.name for file in noises],
        "head": "random synthetic heads",
        "start": recipe.start.name if recipe.start else "random weights",
        "examples": recipe.examples,
        "steps": recipe.steps,
        "bfloat16": recipe.bfloat16,
    }
    make_folder(work := output.with_name(f"{output.name}.work"))
    first = _resume(work / "checkpoint.pt", _parts(trainers), made)
    record = made | {"gazebeam": __version__, "commit": _commit(), "resumed_after_round": first}

    def model() -> Model:
        return Model(*(trainer.network() for trainer in trainers.values()))

    def order(workers: Executor, number: int) -> list[Future[None]]:
        seeds = range(number * recipe.examples, (number + 1) * recipe.examples)
        folder = work / f"round-{number}"
        return [
            workers.submit(write_examples, folder, seeds[job::jobs], speech, noises, model()) for job in range(jobs)
        ]

    with cores(jobs, _PATIENCE_S) as workers:  # they keep the speech in memory from round to round
        ordered = order(workers, first) if first < recipe.rounds else []
        for number in range(first, recipe.rounds):
            for future in ordered:
                future.result()
            tracking = workers.submit(_train_round, trainers["tracker"], number, recipe, work)
            mixer_losses: dict[str, float] = {}
            if number == 0 and not start:  # without a tracker the beams point anywhere, so the mixer waits for one
                trainers["tracker"], _ = tracking.result()
                ordered = order(workers, 1)
            else:
                ordered = order(workers, number + 1) if number + 1 < recipe.rounds else []
                _, mixer_losses = _train_round(trainers["mixer"], number, recipe, work)
            trainers["tracker"], tracker_losses = tracking.result()
            losses = tracker_losses | mixer_losses
            with replacing(work / "checkpoint.pt") as draft:
                parts = [part.state_dict() for part in _parts(trainers)]
                torch.save({"rounds": number + 1, "made": made, "parts": parts}, draft)
            write_attend(work / "latest.npz", model(), record | {"rounds": number + 1})
            shutil.rmtree(work / f"round-{number + 1 - _KEPT_ROUNDS}", ignore_errors=True)
            summary = ", ".join(f"{name} {loss:.3f}" for name, loss in losses.items())
            logging.getLogger("gazebeam").info(f"Round {number + 1}: {summary}")
            on_progress((number + 1) / recipe.rounds)
    write_attend(output, model(), record | {"rounds": max(first, recipe.rounds)})


def _train_round(trainer: Trainer, number: int, recipe: Recipe, work: Path) -> tuple[Trainer, dict[str, float]]:
    """The trainer comes back with its losses, since this may run in another process."""
    # Early examples came from poor networks, so only the later half of all rounds so far is used.
    rounds = range(max(number - _KEPT_ROUNDS + 1, (number + 1) // 2), number + 1)
    examples = [example for earlier in rounds for example in sorted((work / f"round-{earlier}").glob("[0-9]*"))]
    is_mixer = trainer.name == "mixer"
    steps = recipe.steps if is_mixer else max(1, round(_TRACKER_SHARE * recipe.steps))
    step = number * steps + np.arange(steps)
    begun = step + 1 - steps * (is_mixer and not recipe.start)
    left = 1 - step / (recipe.rounds * steps)
    highest = _LEARNING_RATE_GOING_ON if recipe.start else _LEARNING_RATE
    rates = highest * np.minimum(np.minimum(left / _DECAY_SHARE, 1), begun / _WARM_UP_STEPS)
    bfloat16 = bool(recipe.bfloat16 and left[0] > _EXACT_SHARE)
    return trainer, trainer.train(examples, rates.tolist(), np.random.default_rng(number), bfloat16)


def _parts(trainers: dict[str, Trainer]) -> list[Any]:
    """What a checkpoint holds."""
    return [part for trainer in trainers.values() for part in (trainer.module, *trainer.optimisers)]


def _commit() -> str:
    """Of the code that is running, if that lies in its own git checkout."""
    root = Path(__file__).parents[3]
    if not (root / ".git").exists() or not shutil.which("git"):
        return "unknown"
    command = ["git", "-C", str(root), "describe", "--always", "--dirty"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip() or "unknown"


def _device(name: str | None) -> torch.device:
    try:
        return torch.empty(0, device=name or ("cuda" if torch.cuda.is_available() else "cpu")).device
    except (AssertionError, RuntimeError) as error:
        raise InputError(f"torch cannot use the device '{name}' ({error}). Try --device cpu.") from None


def _resume(path: Path, parts: Sequence[Any], made: dict[str, Any]) -> int:
    """Returns how many rounds are done."""
    if not path.exists():
        return 0
    checkpoint = torch.load(path, map_location="cpu", weights_only=True)
    if checkpoint["made"] != made:
        raise InputError(f"{path.parent} is from a run with other data or sizes. Delete it, or name another output.")
    for part, state in zip(parts, checkpoint["parts"], strict=True):
        part.load_state_dict(state)
    logging.getLogger("gazebeam").info(f"Resuming after round {checkpoint['rounds']}.")
    return int(checkpoint["rounds"])
