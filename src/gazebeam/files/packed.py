"""Text files that may be gzipped, within a limit on their size."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, cast

from gazebeam.errors import InputError

MAX_BYTES = 2**31  # unpacked; ten hours of the wordiest tracker at its own rate
_MOST_PACKED = 200  # times; real tables and logs shrink by 3 to 30
_START_BYTES = 2**16
_PIECE_BYTES = 2**24
_GZIP = b"\x1f\x8b"


def require_file(path: Path, limit_bytes: int = MAX_BYTES) -> None:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > limit_bytes:
        raise InputError(f"{path} is larger than the limit of {limit_bytes // 2**20:,} MiB. Split it.")


def _is_packed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_GZIP)) == _GZIP


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    require_file(path)
    try:
        with gzip.open(path) if _is_packed(path) else path.open("rb") as file:
            yield cast(BinaryIO, file)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise InputError(f"{path} is truncated or damaged: it cannot be unpacked. Copy it again.") from None


def start_of(path: Path) -> bytes:
    """Enough to tell a file's format by."""
    with _opened(path) as file:
        return file.read(_START_BYTES)


def pieces_of(path: Path) -> Iterator[bytes]:
    """The unpacked file, in large pieces that end with whole lines."""
    with _opened(path) as file:
        limit, total = min(MAX_BYTES, max(_MOST_PACKED * path.stat().st_size, _PIECE_BYTES)), 0
        while piece := file.read(_PIECE_BYTES):
            piece += file.readline(_START_BYTES)
            if (total := total + len(piece)) > limit:
                raise InputError(
                    f"{path} unpacks to more than the limit of {MAX_BYTES // 2**20:,} MiB or {_MOST_PACKED} times "
                    "its size. Split it, or unpack it yourself."
                )
            yield piece


@contextmanager
def unpacked_table(path: Path) -> Iterator[Path]:
    """The file itself, or a scratch copy of it unpacked."""
    if not _is_packed(path):
        yield path
        return
    with TemporaryDirectory() as scratch:
        with (copy := Path(scratch, "table")).open("wb") as file:
            file.writelines(pieces_of(path))
        yield copy
