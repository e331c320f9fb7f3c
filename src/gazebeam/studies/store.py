"""Finished work, kept so that a killed study resumes."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TypeAlias

from gazebeam.errors import InputError

Value: TypeAlias = float | bytes  # a score, or an encoded sound


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        connection.execute("CREATE TABLE IF NOT EXISTS finished (key TEXT PRIMARY KEY, value) WITHOUT ROWID")
        self.values: dict[str, Value] = dict(connection.execute("SELECT key, value FROM finished"))

    def add(self, values: Mapping[str, Value]) -> None:
        """All of them or, if the process dies, none."""
        with self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO finished VALUES (?, ?)", values.items())
        self.values.update(values)


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    path = folder / "finished.sqlite"
    try:
        with closing(sqlite3.connect(path)) as connection:
            yield Store(connection)
    except sqlite3.DatabaseError as error:
        raise InputError(f"Cannot use {path}: {error}. Check the disk, or delete the file to start afresh.") from None
