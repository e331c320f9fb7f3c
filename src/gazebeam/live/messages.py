"""What the two processes send each other through their pipe."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from gazebeam.live.events import Timed

Address = tuple[str, int]  # a host and a port


class Command(NamedTuple):
    name: str  # its OSC address
    values: tuple[Any, ...] = ()


class Request(NamedTuple):
    """Commands that take effect on the same sample, or not at all."""

    commands: tuple[Command, ...]
    sender: Address | None = None  # None for the keyboard


class Answer(NamedTuple):
    to: Address
    name: str  # its OSC address
    values: tuple[Any, ...]
    after: int = 0  # it is sent once this many samples have been played and recorded


class Started(NamedTuple):
    device_latency_s: float | None  # None if it is unknown
    device_names: Sequence[str]


class Report(NamedTuple):
    """All that has happened since the last report, up to a block."""

    blocks: int
    events: list[Timed]
    answers: list[Answer]
    finished: int  # how many requests it settles
