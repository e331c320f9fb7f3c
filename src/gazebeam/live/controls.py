"""Switches and trial markers, from the keyboard or over OSC."""

import os
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from gazebeam.live.exchange import CONDITION, Exchange

KEYS = "0 bypass · 1-9 method · b toggle bypass · m marker · q quit"
_MOST_MARKERS, _LONGEST_MARKER = 10_000, 1000


class Controls:
    def __init__(self, exchange: Exchange, names: Sequence[str]) -> None:
        self._exchange, self._names, self._method = exchange, list(names), 1
        self.markers: deque[tuple[int, str]] = deque(maxlen=_MOST_MARKERS)  # each with its block, until it is recorded
        self.marked, self.quit = 0, False

    def choose(self, condition: Any) -> None:
        """By its name or its number."""
        known: dict[Any, int] = {key: n for n, name in enumerate(self._names) for key in (n, str(n), name)}
        number = known[condition]
        self._method = number or self._method
        if not self.quit:
            self._exchange.values[CONDITION] = number

    def bypass(self, on: bool) -> None:
        self.choose(0 if on else self._method)

    def mark(self, text: str) -> None:
        self.marked += 1
        self.markers.append((self._exchange.blocks, text[:_LONGEST_MARKER] or str(self.marked)))

    def press(self, key: str) -> None:
        if key.isdecimal() and int(key) < len(self._names):
            self.choose(int(key))
        elif key == "b":
            self.bypass(self._exchange.values[CONDITION] != 0)
        elif key == "m":
            self.mark("")
        elif key == "q":
            self.quit = True


@contextmanager
def keyboard() -> Iterator[Any]:
    """Yield a function that returns the keys pressed since it was last called."""
    if not sys.stdin or not sys.stdin.isatty():
        yield str
    elif sys.platform == "win32":
        import msvcrt

        yield lambda: msvcrt.getwch() if msvcrt.kbhit() else ""
    else:
        import select
        import termios
        import tty

        before = termios.tcgetattr(sys.stdin)
        tty.setcbreak(sys.stdin)
        try:
            yield (
                lambda: (
                    os.read(sys.stdin.fileno(), 64).decode(errors="ignore")
                    if select.select([sys.stdin], [], [], 0)[0]
                    else ""
                )
            )
        finally:
            termios.tcsetattr(sys.stdin, termios.TCSADRAIN, before)
