"""A study's scores, and their means and intervals."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.special import stdtrit

from gazebeam.files.table_output import write_table
from gazebeam.version import __version__

Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item")

NOISY = "noisy"  # the front microphones as they are, which every study scores as a method


class Condition(NamedTuple):
    scene: str
    swept: dict[str, Any]  # the scene's swept keys, with their values here
    array: str
    mics: int
    head: str
    speech: str
    trial: int | str  # a seed, or a recording's name
    listener: int | None
    audiogram: str = ""  # whose hearing stage the output has passed, if any

    @property
    def setting(self) -> str:
        return ", ".join([self.scene, *(f"{key} = {value}" for key, value in self.swept.items())])

    @property
    def fitting(self) -> str:
        """What the listener wears."""
        return f"{self.array}, {self.audiogram}" if self.audiogram else self.array

    @property
    def identity(self) -> Hashable:
        """The same for the scores of all methods that heard the same sound and gaze."""
        return self.scene, *self.swept.values(), *self[2:]


class Score(NamedTuple):
    condition: Condition
    method: str
    metric: str
    value: float  # NaN if it could not be had
    note: str = ""  # and then why

    @property
    def empty(self) -> bool:
        return math.isnan(self.value)


class Example(NamedTuple):
    condition: Condition
    method: str
    sound: bytes


class Results(NamedTuple):
    title: str
    note: str
    scores: list[Score]
    compare: Sequence[tuple[str, str]] = ()
    examples: Sequence[Example] = ()
    warnings: Sequence[str] = ()


class Mean(NamedTuple):
    value: float
    margin: float  # half the 95 % confidence interval; NaN with fewer than two trials
    trials: int

    def __str__(self) -> str:
        if not self.trials:
            return "–"
        return f"{self.value:.3f} ± {self.margin:.3f}" if self.trials > 1 else f"{self.value:.3f}"


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """In order of first appearance."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def mean(scores: Iterable[Score]) -> Mean:
    """Student's interval over trials. Scores of one trial share their speech, so they are averaged first."""
    trials = grouped((score for score in scores if not score.empty), lambda score: score.condition.trial)
    values = np.array([sum(score.value for score in own) / len(own) for own in trials.values()])
    if len(values) < 2:
        return Mean(values[0] if len(values) else np.nan, np.nan, len(values))
    margin = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
    return Mean(float(values.mean()), float(margin), len(values))


def difference(scores: Iterable[Score], others: Iterable[Score]) -> Mean:
    """The mean of the differences between two methods' scores of one metric, in the conditions that both have."""
    reference = {other.condition.identity: other.value for other in others}
    return mean(score._replace(value=score.value - reference.get(score.condition.identity, np.nan)) for score in scores)


def by_method(scores: Sequence[Score]) -> dict[str, list[Score]]:
    """Each method's scores of one metric, in those scenes that all methods have a score for.

    Otherwise a method that fails in hard scenes would get a better mean. One that has no score at all takes no part.
    """
    methods = grouped(scores, lambda score: score.method)
    taking_part = (own for own in methods.values() if not all(score.empty for score in own))
    lacking = {score.condition.identity for own in taking_part for score in own if score.empty}
    return {name: [score for score in own if score.condition.identity not in lacking] for name, own in methods.items()}


def swept_keys(conditions: Iterable[Condition]) -> list[str]:
    return list(dict.fromkeys(key for condition in conditions for key in condition.swept))


def write_results(path: Path, scores: Sequence[Score]) -> None:
    """One row a score. A swept key's column is named after it, behind "scene."."""
    swept = swept_keys(score.condition for score in scores)
    header = ["scene", *(f"scene.{key}" for key in swept), "array", "mics", "head", "speech", "trial", "listener"]
    header += ["method", "metric", "value", "note", "audiogram", "release"]

    def cells(score: Score) -> list[object]:
        where = score.condition
        return [
            *(where.scene, *map(where.swept.get, swept)),
            *(where.array, where.mics, where.head, where.speech, where.trial, where.listener),
            *(score.method, score.metric, score.value, score.note, where.audiogram, __version__),
        ]

    write_table(path, header, map(cells, scores))
