"""Settings files."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from gazebeam.errors import InputError
from gazebeam.files.output import replacing

MAX_BYTES = 2**22


def read_toml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 2**20} MiB for a settings file.")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        hint = " Write Windows paths in single quotes." if "\\" in str(error) or "hex" in str(error) else ""
        raise InputError(f"{path} is not valid TOML: {error}.{hint}") from None


def write_toml(path: Path, values: Mapping[str, Any], comment: str) -> None:
    with replacing(path) as draft:
        draft.write_text(f"# {comment}\n\n{tomli_w.dumps(values)}", encoding="utf-8")
