"""Running a study: what is not yet stored is computed, and all of it is written out."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path

import numpy as np

from gazebeam.files.output import make_folder
from gazebeam.files.toml import read_toml
from gazebeam.metrics.catalogue import require_installed
from gazebeam.parallel import Workers
from gazebeam.report.results import NOISY, Condition, Example, Results, Score, write_results
from gazebeam.report.study import study_page
from gazebeam.studies.plan import Cell, Planner
from gazebeam.studies.settings import DIRECTION_ERROR, StudySettings
from gazebeam.studies.store import Value, open_store
from gazebeam.studies.trials import CLEAN, EXAMPLE, Contender, Run, perform

_log = logging.getLogger("gazebeam")


def evaluate(
    study: str | PathLike[str],
    folder: str | PathLike[str],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Results:
    """Run a study file, and write results.csv and report.html into a folder. Run it again to resume."""
    results = run_study(Path(study), Path(folder), Workers(jobs, scheduler), on_progress)
    study_page(results).write(Path(folder) / "report.html")
    return results


def run_study(path: Path, folder: Path, workers: Workers, on_progress: Callable[[float], None]) -> Results:
    study = StudySettings.parse(read_toml(path), str(path), path.parent)
    require_installed(study.metrics)
    cells = list(Planner(study, path).cells())
    scores = [
        (cell, metric)
        for cell in cells
        for metric in study.metrics
        if (cell.method, metric) != (NOISY, DIRECTION_ERROR)
    ]
    sounds = [(cell, EXAMPLE) for cell in _examples(cells, study.examples)]
    make_folder(folder)
    problems: dict[str, str] = {}
    with open_store(folder) as store:
        tasks = _tasks(scores + sounds, store.values)
        if stored := sum(_key(*score) in store.values for score in scores):
            _log.info(f"{stored:,} of {len(scores):,} scores are already in {folder}.")
        for done, outcome in enumerate(workers.run(perform, tasks), 1):
            store.add(outcome.values)
            problems |= outcome.problems
            on_progress(done / len(tasks))
        values = store.values
    rows = [
        Score(
            cell.condition,
            cell.method,
            metric,
            float(values.get(key := _key(cell, metric), np.nan)),
            problems.get(key, ""),
        )
        for cell, metric in scores
    ]
    heard = ((cell, values.get(_key(cell, EXAMPLE))) for cell, _ in sounds)
    examples = [Example(cell.condition, cell.method, sound) for cell, sound in heard if isinstance(sound, bytes)]
    for (method, note), count in Counter((row.method, row.note) for row in rows if row.note).most_common(5):
        _log.warning(f"{count} score(s) of {method} are empty: {note}")
    results = Results(study.title, study.note, rows, study.compare, examples)
    write_results(folder / "results.csv", rows)
    return results


def _key(cell: Cell, metric: str) -> str:
    return f"{cell.key} {metric}"


def _tasks(wanted: list[tuple[Cell, str]], stored: dict[str, Value]) -> list[list[Run]]:
    """One task for each scene and listener, of the scores that are neither stored nor part of an earlier task."""
    tasks: dict[str, dict[str, Run]] = defaultdict(dict)
    taken = set(stored)
    for cell, metric in wanted:
        if (key := _key(cell, metric)) not in taken:
            taken.add(key)
            runs = tasks[f"{cell.hearing.sound} {cell.condition.listener}"]
            runs.setdefault(cell.key, Run(cell.hearing, cell.contender, {})).wanted[metric] = key
    return [list(runs.values()) for runs in tasks.values()]


def _examples(cells: list[Cell], count: int) -> Iterator[Cell]:
    """Every method on the first trial of some conditions, spread over the study, and the clean target."""
    firsts: dict[tuple[str, str], Condition] = {}
    for cell in cells:
        firsts.setdefault((cell.condition.setting, cell.condition.array), cell.condition)
    conditions = list(firsts.values())
    count = min(count, len(conditions))
    chosen = [conditions[(2 * n + 1) * len(conditions) // (2 * count)] for n in range(count)]
    for cell in cells:
        if cell.condition in chosen:
            if cell.method == NOISY:
                yield cell._replace(method=CLEAN, contender=Contender(CLEAN, {}), key=f"{cell.key} {CLEAN}")
            yield cell
