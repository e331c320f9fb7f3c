"""The one error that a user's mistake raises."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Input that gazebeam cannot use. The message names the cause and the remedy."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The sentence that follows an unknown name: the likely one, or else all of them."""
    names = list(choices)
    if close := get_close_matches(word, names, n=1):
        return f"Did you mean '{close[0]}'?"
    return f"Choose from: {', '.join(names)}."


@contextmanager
def needing_extra(extra: str, feature: str) -> Iterator[None]:
    """Turns the failed import of an optional dependency into the command that installs it."""
    try:
        yield
    except ImportError as error:
        raise InputError(
            f"{feature} needs the '{extra}' extra ({error}). In the gazebeam folder, run: pip install \".[{extra}]\""
        ) from None
