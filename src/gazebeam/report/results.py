"""A study's scores, and their means and intervals."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy.special import stdtrit

from gazebeam.files.table_output import write_table

Key = TypeVar("Key", bound=Hashable)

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

    @property
    def setting(self) -> str:
        return ", ".join([self.scene, *(f"{key} = {value}" for key, value in self.swept.items())])


class Score(NamedTuple):
    condition: Condition
    method: str
    metric: str
    value: float  # NaN if it could not be had
    note: str = ""  # and then why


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


class Mean(NamedTuple):
    value: float
    margin: float  # half the 95 % confidence interval; NaN with fewer than two trials
    trials: int

    def __str__(self) -> str:
        return f"{self.value:.3f}{f' ± {self.margin:.3f}' if self.trials > 1 else ''}" if self.trials else "–"


def grouped(scores: Iterable[Score], key: Callable[[Score], Key]) -> dict[Key, list[Score]]:
    """In order of first appearance."""
    groups = defaultdict(list)
    for score in scores:
        groups[key(score)].append(score)
    return dict(groups)


def mean(scores: Iterable[Score]) -> Mean:
    """Student's interval over trials. Scores of one trial share their speech, so they are averaged first."""
    trials = grouped((score for score in scores if score.value == score.value), lambda score: score.condition.trial)
    values = np.array([sum(score.value for score in own) / len(own) for own in trials.values()])
    if len(values) < 2:
        return Mean(values[0] if len(values) else np.nan, np.nan, len(values))
    margin = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
    return Mean(float(values.mean()), float(margin), len(values))


def difference(scores: Iterable[Score], others: Iterable[Score]) -> Mean:
    """The mean of the differences between two methods' scores of one metric, in the conditions that both have."""
    reference = {_pairing(other): other.value for other in others}
    return mean(score._replace(value=score.value - reference.get(_pairing(score), np.nan)) for score in scores)


def _pairing(score: Score) -> Hashable:
    condition = score.condition
    return condition.scene, *condition.swept.values(), *condition[2:]


def write_results(path: Path, scores: Sequence[Score]) -> None:
    """One row a score. A swept key's column is named after it, behind "scene."."""
    swept = list(dict.fromkeys(key for score in scores for key in score.condition.swept))
    header = ["scene", *(f"scene.{key}" for key in swept), *Condition._fields[2:], *Score._fields[1:]]
    rows = ([where.scene, *map(where.swept.get, swept), *where[2:], *rest] for where, *rest in scores)
    write_table(path, header, rows)
