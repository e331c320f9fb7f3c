"""Output that appears whole or not at all, and never in place of a user's own file in a folder."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from gazebeam.errors import InputError
from gazebeam.files.drafts import LockedOutputs, draft_folder, is_locked, put_in_place, require_unlocked
from gazebeam.files.ledger import Ledger

Writer = TypeVar("Writer")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path whose file replaces `path` if the block ends without an error."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is not an ordinary file. Name a file.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not os.access(target if target.exists() else target.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: permission denied. Choose another place.")
    with draft_folder(target.parent) as scratch:
        draft = scratch / path.name
        yield draft
        put_in_place(draft, target)


class Outputs:
    """An ExitStack of files that are written side by side. One that is locked at the end costs none of the others."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        self._locked = LockedOutputs()

    def add(self, output: AbstractContextManager[Writer]) -> Writer:
        self._stack.enter_context(self._locked.noting())
        return self._stack.enter_context(output)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)
        self._locked.raise_any()


class Claim:
    """One command's hold on a folder. Files are written under `draft`, and are then published to the folder."""

    def __init__(self, folder: Path, draft: Path, command: str, inputs: Iterable[Path | None]) -> None:
        self.folder = folder
        self.draft = draft
        self._command = command
        self._ledger = Ledger(folder)
        self._inputs = {_identity(path) for path in inputs if path}
        self._published: set[str] = set()

    def require_free(self, names: Iterable[str]) -> None:
        """Stop unless each name is unused, or is an unchanged file of gazebeam's that is not an input."""
        for name in names:
            path = self.folder / name
            if blocking := [parent for parent in path.parents if parent.is_file()]:
                raise InputError(f"{blocking[0]} is a file, where a folder is needed. Move it, or choose another -o.")
            if not os.path.lexists(path):
                continue
            if self._is_input(path):
                raise InputError(f"The output {path} is also an input, which would be lost. Choose another folder.")
            if not self._ledger.vouches_for(name):
                changed = self._ledger.lists(name)
                why = "it has changed since gazebeam wrote it" if changed else "gazebeam has no record of writing it"
                raise InputError(f"{path} would be replaced, but {why}. Move or delete it, or choose another folder.")

    def publish(self, names: Iterable[str]) -> None:
        """Move finished drafts into the folder now, where they stay even if the command fails later."""
        locked = {name: is_locked(self.folder / name) for name in names}
        self.require_free(name for name in locked if not locked[name])  # again, since the work may have taken hours
        outputs = LockedOutputs()
        for name in locked:
            target = self.folder / name
            make_folder(target.parent)
            self._ledger.add(name, self.draft / name, self._command)
            self._published.add(name)
            with outputs.noting():
                put_in_place(self.draft / name, target, locked=locked[name])
        outputs.raise_any()

    def remove_stale(self, among: Iterable[str] | None = None) -> None:
        """Delete the unchanged files, of all or `among` some, that this command wrote earlier but not in this run."""
        for name in self._ledger.written_by(self._command, among) - self._published:
            path = self.folder / name
            if is_locked(path):
                logging.getLogger("gazebeam").warning(f"{path} is of an earlier run. It stays, because it is locked.")
            elif self._ledger.vouches_for(name) and not self._is_input(path):
                path.unlink()

    def _is_input(self, path: Path) -> bool:
        return any(_identity(place) in self._inputs for place in (path, *path.resolve().parents))


@contextmanager
def claiming(
    folder: Path, command: str, names: Iterable[str], inputs: Iterable[Path | None] = (), *, keep_earlier: bool = False
) -> Iterator[Claim]:
    """Fill a folder. Enter this before the work, since it stops if one of `names` may not be replaced.

    `names` are relative to the folder, with forward slashes. `inputs` are the files and folders that the command reads.
    If the block ends without an error, all drafts are published, and what `command` left in earlier runs is removed
    unless `keep_earlier` is set.
    """
    names = list(names)
    new_folders = [place for place in (folder, *folder.parents) if not place.exists()]
    make_folder(folder)
    try:
        with draft_folder(folder) as scratch:
            claim = Claim(folder, scratch, command, inputs)
            require_unlocked(folder / name for name in names)
            claim.require_free(names)
            for name in names:
                make_folder((claim.draft / name).parent)
            yield claim
            drafts = sorted(path for path in claim.draft.rglob("*") if path.is_file())
            claim.publish(path.relative_to(claim.draft).as_posix() for path in drafts)
            if not keep_earlier:
                claim.remove_stale()
    finally:
        with suppress(OSError):  # only an empty folder goes, so a failed run leaves none behind
            for place in new_folders:
                place.rmdir()


def paths_in(values: object) -> Iterator[Path]:
    """The files and folders that settings name, from their `model_dump()`."""
    if isinstance(values, Path):
        yield values
    elif isinstance(values, Mapping | list | tuple):
        for value in values.values() if isinstance(values, Mapping) else values:
            yield from paths_in(value)


def make_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the results.")
    folder.mkdir(parents=True, exist_ok=True)


def refuse_overwriting(
    outputs: Iterable[Path | None], inputs: Iterable[Path | None], remedy: str = "Choose another name."
) -> None:
    """Stop if an output is an input or another output, under any name, or if it is locked."""
    taken = {_identity(path): "an input" for path in inputs if path}
    for output in filter(None, outputs):
        if role := taken.get(_identity(output)):
            raise InputError(f"The output {output} is also {role}, which would be lost. {remedy}")
        taken[_identity(output)] = "another output"
        require_unlocked([output])


def _identity(path: Path) -> object:
    with suppress(OSError, ValueError):
        if (status := path.stat()).st_ino:  # some network drives on Windows give every file the number 0
            return status.st_dev, status.st_ino
    return os.path.realpath(str(path).replace("\0", "")).casefold()  # some file systems ignore letter case
