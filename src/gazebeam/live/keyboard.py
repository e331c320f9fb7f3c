"""The experimenter's keys."""

import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle

import numpy as np

from gazebeam.live.calibration import OFF
from gazebeam.live.commands import QUIT
from gazebeam.live.exchange import GAZE, Exchange
from gazebeam.live.messages import Command

KEYS = "0 bypass · 1-9 method · b toggle bypass · m marker · r reset · c calibrate · q quit"
ARROWS = "← → turn the gaze · ↑ ahead · ↓ no gaze"
_STEP_DEG, _REACH_DEG = 15, 90
_KEY = re.compile(r"\x1b[\[O][0-9;]*[~A-Za-z]|.", re.DOTALL)  # a terminal sends an arrow as an escape sequence
_ARROW_ENDINGS = {"A": "up", "B": "down", "C": "right", "D": "left"}
_WINDOWS_SPECIAL = re.compile("[\0\xe0](.)")  # Windows sends an arrow or a function key as two bytes
_WINDOWS_ARROWS = {"H": "\x1b[A", "P": "\x1b[B", "M": "\x1b[C", "K": "\x1b[D"}


class Keys:
    """Turns keys into the commands that OSC has too, and the arrows into gaze if `steering` is given."""

    def __init__(self, conditions: int, ears: Sequence[str], steering: Exchange | None = None) -> None:
        self._conditions, self._steering = conditions, steering
        self._tones = cycle([*ears, OFF])
        self._steer("up")

    def commands(self, typed: str, bypassed: bool) -> Iterator[Command]:
        for key in _KEY.findall(typed):
            if len(key) > 1:
                self._steer(_ARROW_ENDINGS.get(key[-1]))
            elif key.isdecimal() and int(key) < self._conditions:
                bypassed = int(key) == 0
                yield Command("/condition", (int(key),))
            elif key == "b":
                bypassed = not bypassed
                yield Command("/bypass", (int(bypassed),))
            elif key == "c":
                yield Command("/calibrate", (next(self._tones),))
            elif name := {"m": "/marker", "r": "/reset", "q": QUIT}.get(key):
                yield Command(name)

    def _steer(self, arrow: str | None) -> None:
        if self._steering and arrow:
            now_deg = np.nan_to_num(self._steering.fresh(GAZE))
            turned_deg = {"left": now_deg + _STEP_DEG, "right": now_deg - _STEP_DEG, "up": 0, "down": np.nan}[arrow]
            self._steering.put(GAZE, np.clip(turned_deg, -_REACH_DEG, _REACH_DEG), lasting_s=np.inf)


def has_keyboard() -> bool:
    """Whether standard input is a terminal. Windows says so of NUL too, but then the keys are not for us."""
    if not sys.stdin or not sys.stdin.isatty():
        return False
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        handle, mode = ctypes.c_void_p(msvcrt.get_osfhandle(sys.stdin.fileno())), ctypes.c_ulong()
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(mode)))
    return True


@contextmanager
def keyboard() -> Iterator[Callable[[], str]]:
    """Yield a function that returns what was typed since it was last called."""
    if not has_keyboard():
        yield str
    elif sys.platform == "win32":
        import msvcrt

        def typed() -> str:
            waiting = b""
            while msvcrt.kbhit():
                waiting += msvcrt.getch()
            return _WINDOWS_SPECIAL.sub(lambda key: _WINDOWS_ARROWS.get(key[1], ""), waiting.decode("latin-1"))

        yield typed
    else:
        import select
        import termios
        import tty

        def typed() -> str:
            waiting, _, _ = select.select([sys.stdin], [], [], 0)
            return os.read(sys.stdin.fileno(), 1024).decode(errors="ignore") if waiting else ""

        before = termios.tcgetattr(sys.stdin)
        tty.setcbreak(sys.stdin)
        try:
            yield typed
        finally:
            termios.tcsetattr(sys.stdin, termios.TCSADRAIN, before)
