"""What the reproductions of the papers share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from gazebeam.arrays.sofa import read_array
from gazebeam.files.output import make_folder, replacing
from gazebeam.files.table_output import write_table
from gazebeam.files.toml import read_toml, write_toml
from gazebeam.parallel import Workers
from gazebeam.report.results import Results
from gazebeam.studies.runner import run_study

SUBSTITUTES = (
    "The paper's own head, speech and gaze data are private. The head and speech named below are substitutes, and any "
    "listeners are simulated, so orderings and gains can be compared with the paper's, but absolute figures cannot."
)
_THESIS_LAYOUTS: tuple[tuple[str, ...], ...] = (
    ("left-front", "left-rear"),
    ("left-front", "left-rear", "right-front", "right-rear"),
    ("left-front", "left-rear", "right-front", "right-rear", "left-canal", "right-canal"),
)

SummaryRow = tuple[str, int, str, float, float | None]  # method, mics, metric, value, paper


@dataclass(frozen=True)
class Reproduction:
    folder: Path
    array: Path | None = None
    speech: Path | None = None
    train_speech: Path | None = None
    quick: bool = False
    workers: Workers = Workers()  # noqa: RUF009 (frozen)
    on_progress: Callable[[float], None] = lambda share: None

    def scene_keys(self) -> dict[str, Any]:
        return {"speech": str(self.speech.absolute())} if self.speech else {}

    def thesis_arrays(self) -> list[dict[str, Any]]:
        """The thesis's 2, 4 and 6 microphones, as far as the array has them; failing all, the array as it is."""
        mics = read_array(self.array).mics if self.array else _THESIS_LAYOUTS[-1]
        layouts = [layout for layout in _THESIS_LAYOUTS if set(layout) <= set(mics)] or [mics]
        file = {"file": str(self.array.absolute())} if self.array else {}
        return [{"name": f"{len(layout)} microphones", **file, "mics": list(layout)} for layout in layouts]

    def run(self, study: dict[str, Any]) -> Results:
        """Write a study out and run it. A study.toml that differs is kept under another name, as it may be edited."""
        make_folder(self.folder)
        path = self.folder / "study.toml"
        if path.exists() and read_toml(path) != study:
            backups = (path.with_name(f"study-{number}.toml") for number in count(1))
            path.rename(next(backup for backup in backups if not backup.exists()))
        write_toml(path, study, "Add your own methods, and run: gazebeam evaluate study.toml -o .")
        return run_study(path, self.folder, self.workers, self.on_progress)

    def write_summary(self, rows: Iterable[SummaryRow]) -> None:
        write_table(self.folder / "summary.csv", ("method", "mics", "metric", "value", "paper"), rows)

    def write_picture(self, name: str, picture: bytes) -> None:
        with replacing(self.folder / f"{name}.png") as draft:
            draft.write_bytes(picture)
