"""Output that appears whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from gazebeam.errors import InputError

_SCRATCH = ".gazebeam-"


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
    with TemporaryDirectory(prefix=_SCRATCH, dir=target.parent) as scratch:
        draft = Path(scratch) / path.name
        yield draft
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files move into `folder` if the block ends without an error."""
    make_folder(folder)
    with TemporaryDirectory(prefix=_SCRATCH, dir=folder) as scratch:
        yield Path(scratch)
        for draft in Path(scratch).iterdir():
            draft.replace(folder / draft.name)


def make_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the results.")
    folder.mkdir(parents=True, exist_ok=True)


def refuse_overwriting(
    outputs: Iterable[Path | None], inputs: Iterable[Path | None], remedy: str = "Choose another name."
) -> None:
    """Stop if an output is an input or another output, under any name."""
    taken = {_identity(path): "an input" for path in inputs if path}
    for output in filter(None, outputs):
        if role := taken.get(_identity(output)):
            raise InputError(f"The output {output} is also {role}, which would be lost. {remedy}")
        taken[_identity(output)] = "another output"


def _identity(path: Path) -> object:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return os.path.realpath(str(path).replace("\0", "")).casefold()  # some file systems ignore letter case
    return status.st_dev, status.st_ino
