"""Where a file is written before it is finished, and how it then reaches its place."""

import os
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from gazebeam.errors import InputError

# A moved file keeps its permissions. Windows takes them from the folder in which the file was made, so there the
# drafts' folder must be an ordinary one, or colleagues could not open the results. Elsewhere it can be private.
_FOLDER_MODE = 0o777 if sys.platform == "win32" else 0o700
_PAUSES_S = (0.05, 0.15, 0.3, 0.5)  # a virus scanner or an indexer holds a file only for a moment


class LockedError(InputError):
    """Another program holds an output open, which on Windows keeps it from being replaced."""


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """A new hidden folder, which is removed at the end."""
    folder = parent.absolute() / f".gazebeam-{os.urandom(4).hex()}"
    try:
        folder.mkdir(_FOLDER_MODE)
    except PermissionError:
        raise InputError(f"Cannot write into {parent}: permission denied. Choose another place.") from None
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def is_locked(path: Path) -> bool:
    """Giving a file its own name changes nothing, and is refused for the same reasons as replacing it."""
    return path.is_file() and not _moved(path, path)


def require_unlocked(paths: Iterable[Path]) -> None:
    """For the time before the work. Later, `put_in_place` keeps what is finished."""
    for path in filter(is_locked, paths):
        raise LockedError(f"{path} is locked by another program. Close it there, and run again.")


def put_in_place(draft: Path, target: Path, *, locked: bool = False) -> None:
    """Replace `target`. If it is locked, keep the draft under a free name beside it, and raise `LockedError`."""
    if target.exists():
        shutil.copymode(target, draft)
    if not locked and _moved(draft, target):
        return
    names = (target.with_stem(f"{target.stem}-new-{number}") for number in count(1))
    spare = next(name for name in names if not os.path.lexists(name))
    shutil.copy(draft, spare)  # which also works if the draft is the one that is held
    with suppress(PermissionError):
        draft.unlink()
    raise LockedError(
        f"{target} is locked by another program, so the new file is {spare.name}, beside it. "
        "Close that program, and rename the new file."
    )


class LockedOutputs:
    """Lets several outputs all be finished, before one error names those that were locked."""

    def __init__(self) -> None:
        self._messages: list[str] = []

    @contextmanager
    def noting(self) -> Iterator[None]:
        try:
            yield
        except LockedError as error:
            self._messages.append(str(error))

    def raise_any(self) -> None:
        if self._messages:
            raise LockedError(" ".join(self._messages))


def _moved(source: Path, target: Path) -> bool:
    for pause_s in (0, *_PAUSES_S):
        time.sleep(pause_s)
        with suppress(PermissionError):
            source.replace(target)
            return True
    return False
