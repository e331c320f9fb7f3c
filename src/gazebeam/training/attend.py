"""Training attend's networks.

The networks steer what the engine learns of the noise, so their features depend on their own weights. Training
therefore goes in rounds: while one round's steps are taken, the next round's lessons are made with the latest weights.
"""

import logging
import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gazebeam.errors import InputError
from gazebeam.files.output import make_folder, replacing
from gazebeam.methods.attend.model import SHAPES, Weights, write_weights
from gazebeam.parallel import Workers
from gazebeam.scenes.speech import Speech, Voice, audio_files, speech_name
from gazebeam.training.lessons import Assignment, Lesson, make_lesson
from gazebeam.training.losses import mixer_loss, tracker_loss
from gazebeam.training.network import CellModule, State
from gazebeam.training.optimiser import Muon

_BATCH, _CHUNKS = 16, 12  # each lesson is gone through in so many chunks, with the state carried on
_KEPT_ROUNDS = 12
_LEARNING_RATE, _WEIGHT_DECAY, _WARM_UP_STEPS = 4e-3, 0.03, 40
_DECAY_SHARE = 0.6  # of the rounds, at the end, over which the rate falls to zero
_SPEEDS = (1.0, 0.9, 1.1)
_MATERIAL: dict[str, tuple[Callable[..., dict[str, Any]], tuple[str, ...]]] = {
    "tracker": (tracker_loss, ("tracker_features", "tracker_shared", "speaker")),
    "mixer": (mixer_loss, ("mixer_features", "mixer_shared", "products", "speech")),
}


@dataclass(frozen=True)
class Recipe:
    speech: Path
    noise: Path | None
    rounds: int
    lessons: int  # new ones a round
    steps: int  # a round


class Pupil:
    """One network, with its optimisers."""

    def __init__(self, name: str, device: torch.device) -> None:
        self.name, self.device, self.module = name, device, CellModule(SHAPES[name])
        if name == "mixer":  # start as half of each beam to the first talker, and unsure of speech
            self.module.bias["decide"].data[:] = torch.tensor([-1, -1, -2, -2, -1])
        self.module.to(device)
        named = dict(self.module.named_parameters())
        matrices = {key for key in named if "weight" in key and "decide" not in key}
        self.optimisers = (
            Muon([named[key] for key in sorted(matrices)], _WEIGHT_DECAY),
            torch.optim.Adam([values for key, values in named.items() if key not in matrices], betas=(0.9, 0.99)),
        )

    def study(self, lessons: Sequence[Path], rates: Sequence[float], rng: np.random.Generator) -> dict[str, float]:
        """A step at each learning rate. Returns the mean losses."""
        loss_of, fields = _MATERIAL[self.name]
        streams = [_chunks(lessons, fields, rng) for _ in range(_BATCH)]
        state, totals = self.module.start(_BATCH), Counter[str]()
        for rate in rates:
            fresh, *columns = zip(*map(next, streams), strict=True)
            features, shared, *truth = (torch.from_numpy(np.stack(one, 1)).to(self.device).float() for one in columns)
            outputs, state = self.module(features, shared, _carried(state, ~torch.tensor(fresh, device=self.device)))
            losses = loss_of(outputs, *truth)
            self.module.zero_grad()
            torch.autograd.backward(list(losses.values()))
            if torch.nn.utils.clip_grad_norm_(self.module.parameters(), 1.0).isfinite():
                for optimiser in self.optimisers:
                    optimiser.param_groups[0]["lr"] = rate
                    optimiser.step()
            totals.update({name: loss.item() / len(rates) for name, loss in losses.items()})
        return dict(totals)


def _chunks(lessons: Sequence[Path], fields: Sequence[str], rng: np.random.Generator) -> Iterator[tuple[Any, ...]]:
    """Whether a lesson starts, and the next chunk of each field. The first is cut short, so that streams differ."""
    count = int(rng.integers(1, _CHUNKS + 1))
    while True:
        lesson = lessons[int(rng.integers(len(lessons)))]
        parts = [np.split(np.load(lesson / f"{field}.npy", mmap_mode="r"), _CHUNKS) for field in fields]
        yield from ((index == 0, *(part[index] for part in parts)) for index in range(count))
        count = _CHUNKS


def _carried(state: State, keep: Tensor) -> State:
    def masked(values: Tensor) -> Tensor:
        return values.detach() * keep.repeat_interleave(values.shape[1] // len(keep))[:, None]

    return (masked(state[0][0]), masked(state[0][1])), (masked(state[1][0]), masked(state[1][1]))


def train_attend(
    recipe: Recipe,
    output: Path,
    device: str | None,
    jobs: int,
    on_progress: Callable[[float], None] = lambda share: None,
) -> None:
    """Train on one thread or a GPU while `jobs` others make lessons. The same command resumes after the last round."""
    voices = Speech.find(recipe.speech).voices
    speech = Speech(tuple(Voice(voice.files, speed) for voice in voices for speed in _SPEEDS))
    noises = audio_files(recipe.noise) if recipe.noise else []
    make_folder(work := output.with_name(f"{output.name}.work"))
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    pupils = [Pupil(name, _device(device)) for name in SHAPES]
    parts: list[Any] = [part for pupil in pupils for part in (pupil.module, *pupil.optimisers)]
    made: dict[str, Any] = {
        "speech": speech_name(recipe.speech),
        "noises": [file.name for file in noises],
        "head": "random synthetic heads",
    }
    made |= {"lessons": recipe.lessons, "steps": recipe.steps}
    first = _resume(work / "checkpoint.pt", parts, made)

    def weights() -> Weights:
        return {pupil.name: pupil.module.export() for pupil in pupils}

    def prepare(number: int, latest: Weights) -> None:
        seeds = range(number * recipe.lessons, (number + 1) * recipe.lessons)
        tasks = [(Assignment(seed, speech, noises, latest), work / f"round-{number}" / str(seed)) for seed in seeds]
        for _ in Workers(jobs).run(_write_lesson, [task for task in tasks if not task[1].exists()]):
            if stopped.is_set():
                return

    stopped = Event()
    prepare(first, weights())
    with ThreadPoolExecutor(1) as background, ExitStack() as leaving:
        leaving.callback(stopped.set)  # so that an interrupt does not wait for a whole round's lessons
        for number in range(first, recipe.rounds):
            # The first lessons are made with no tracker, so they teach only that, and the next ones wait for it.
            upcoming = background.submit(prepare, number + 1, weights()) if 0 < number < recipe.rounds - 1 else None
            losses = _round(pupils if number else pupils[:1], number, recipe, work)
            if upcoming:
                upcoming.result()
            elif number == 0:
                prepare(1, weights())
            with replacing(work / "checkpoint.pt") as draft:
                torch.save({"rounds": number + 1, "made": made, "parts": [part.state_dict() for part in parts]}, draft)
            write_weights(work / "latest.npz", weights(), made | {"rounds": number + 1})
            shutil.rmtree(work / f"round-{number + 1 - _KEPT_ROUNDS}", ignore_errors=True)
            logging.getLogger("gazebeam").info(
                f"Round {number + 1}: " + ", ".join(f"{k} {v:.3f}" for k, v in losses.items())
            )
            on_progress((number + 1) / recipe.rounds)
    write_weights(output, weights(), made | {"rounds": max(first, recipe.rounds)})


def _round(pupils: Sequence[Pupil], number: int, recipe: Recipe, work: Path) -> dict[str, float]:
    """Early lessons came from poor networks, so only the later half of all rounds so far is used."""
    rounds = range(max(number - _KEPT_ROUNDS + 1, (number + 1) // 2), number + 1)
    lessons = [lesson for earlier in rounds for lesson in sorted((work / f"round-{earlier}").glob("[0-9]*"))]
    step = number * recipe.steps + np.arange(recipe.steps)
    left = (1 - step / (recipe.rounds * recipe.steps)) / _DECAY_SHARE
    losses: dict[str, float] = {}
    for pupil in pupils:
        begun = step - recipe.steps * (pupil.name == "mixer") + 1
        rates = _LEARNING_RATE * np.minimum(np.minimum(left, 1), begun / _WARM_UP_STEPS)
        losses |= pupil.study(lessons, rates.tolist(), np.random.default_rng(number))
    return losses


def _write_lesson(task: tuple[Assignment, Path]) -> None:
    assignment, folder = task
    make_folder(draft := folder.with_name(f"draft-{folder.name}"))
    for field, values in zip(Lesson._fields, make_lesson(assignment), strict=True):
        np.save(draft / field, values)
    draft.rename(folder)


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
