"""What the reproductions of the papers share."""

import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from gazebeam.arrays.sofa import read_array
from gazebeam.files.ledger import Ledger
from gazebeam.files.output import claiming
from gazebeam.files.table_output import write_table
from gazebeam.files.toml import write_toml
from gazebeam.parallel import Workers
from gazebeam.report.figures import VECTOR_KINDS, figure_files
from gazebeam.report.results import Results, Score, by_method, grouped
from gazebeam.studies.plan import Plan
from gazebeam.studies.runner import REPORT, RESULTS, SUMMARIES, run_study, write_tables
from gazebeam.studies.store import STUDY_COMMENT, adopt_unrecorded, is_reproductions
from gazebeam.version import __version__

SUBSTITUTES = (
    "The paper's own head, speech and gaze data are private. The head and speech named below are substitutes, and any "
    "listeners are simulated, so orderings and gains can be compared with the paper's, but absolute figures cannot."
)
_THESIS_LAYOUTS: tuple[tuple[str, ...], ...] = (
    ("left-front", "left-rear"),
    ("left-front", "left-rear", "right-front", "right-rear"),
    ("left-front", "left-rear", "right-front", "right-rear", "left-canal", "right-canal"),
)

FIGURE_KINDS = ("png", *VECTOR_KINDS)
STUDY = "study.toml"
STUDY_FILES = (STUDY, SUMMARIES)
_SUMMARY = "summary.csv"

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

    @contextmanager
    def filling(self, names: Iterable[str], figures: Iterable[str]) -> Iterator[Path]:
        """Yield the folder in which to write the tables, the report, these other files and these figures."""
        names = [RESULTS, _SUMMARY, REPORT, *names, *figure_files(figures, FIGURE_KINDS)]
        adopt_unrecorded(self.folder)
        if STUDY in names:
            self._keep_unrecorded_study()
        with claiming(self.folder, "reproduce", names, [self.array]) as claim:
            yield claim.draft

    def _keep_unrecorded_study(self) -> None:
        """Nothing tells whether a study.toml of release 0.1 has been edited, so a copy of it is kept."""
        path = self.folder / STUDY
        ledger = Ledger(self.folder)
        if is_reproductions(path) and not ledger.lists(STUDY):
            copies = (path.with_name(f"study-{number}.toml") for number in count(1))
            shutil.copy(path, next(copy for copy in copies if not copy.exists()))
            ledger.add(STUDY, path, "reproduce")

    def run(self, study: dict[str, Any], draft: Path) -> Results:
        """Write a study out and run it."""
        write_toml(draft / STUDY, study, STUDY_COMMENT)
        results = run_study(Plan(draft / STUDY), self.folder, self.workers, self.on_progress)
        write_tables(results, draft)
        return results


def comparable(scores: Iterable[Score]) -> dict[tuple[str, int, str], list[Score]]:
    """By method, number of microphones and metric, in the scenes that all methods have a score for."""
    parts = grouped(scores, lambda score: (score.condition.mics, score.metric))
    return {(method, *part): own for part, scores in parts.items() for method, own in by_method(scores).items()}


def write_summary(folder: Path, rows: Iterable[SummaryRow]) -> None:
    header = ("method", "mics", "metric", "value", "paper", "release")
    write_table(folder / _SUMMARY, header, ((*row, __version__) for row in rows))
