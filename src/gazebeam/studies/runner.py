"""Running a study: what is not yet stored is computed, and all of it is written out."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path

import numpy as np

from gazebeam.files.output import claiming
from gazebeam.hearing.limiter import limiting_warning
from gazebeam.parallel import Workers
from gazebeam.report.comparisons import Summary, summarise, write_summaries
from gazebeam.report.figures import figure_files
from gazebeam.report.results import NOISY, Condition, Example, Results, Score, grouped, write_results
from gazebeam.report.study import empty_scores, plots_of, study_page
from gazebeam.studies.answers import DOUBT, EXAMPLE, LIMITING
from gazebeam.studies.contenders import Contender
from gazebeam.studies.messages import reworded
from gazebeam.studies.plan import Cell, Plan
from gazebeam.studies.settings import Scored
from gazebeam.studies.store import Value, adopt_unrecorded, open_store
from gazebeam.studies.trials import CLEAN, Run, perform

RESULTS, SUMMARIES, REPORT = "results.csv", "summary-by-condition.csv", "report.html"
_MOST_LOGGED = 5  # of the reasons for empty scores

_log = logging.getLogger("gazebeam")


def evaluate(
    study: str | PathLike[str],
    folder: str | PathLike[str],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    on_progress: Callable[[float], None] = lambda share: None,
) -> Results:
    """Run a study file, and write its tables, figures and report into a folder. Run it again to resume."""
    plan = Plan(Path(study))
    plots = plots_of([Score(cell.condition, cell.method, metric, np.nan) for cell, metric in plan.scores])
    names = [RESULTS, SUMMARIES, REPORT, *figure_files(plot.stem for plot in plots)]
    adopt_unrecorded(Path(folder))
    with claiming(Path(folder), "evaluate", names, plan.files) as claim:
        results = run_study(plan, claim.folder, Workers(jobs, scheduler), on_progress)
        study_page(results, write_tables(results, claim.draft), claim.draft).write(claim.draft / REPORT)
    return results


def write_tables(results: Results, folder: Path) -> list[Summary]:
    summaries = summarise(results.scores, results.compare)
    write_results(folder / RESULTS, results.scores)
    write_summaries(folder / SUMMARIES, summaries)
    return summaries


def run_study(plan: Plan, folder: Path, workers: Workers, on_progress: Callable[[float], None]) -> Results:
    """`folder` is where the finished scores are kept."""
    sounds = [(cell, EXAMPLE) for cell in _examples(plan.cells, plan.study.examples)]
    limited = [(cell, LIMITING) for cell in plan.cells if cell.aid]
    doubted = [(cell, DOUBT) for cell in plan.cells if _has_reference_to_check(cell)]
    problems: dict[str, str] = {}
    with open_store(folder) as store:
        values = store.values
        tasks = _tasks(plan.scores + sounds + limited + doubted, values)
        if stored := sum(cell.key_of(metric) in values for cell, metric in plan.scores):
            _log.info(f"{stored:,} of {len(plan.scores):,} scores are already in {folder}.")
        for done, outcome in enumerate(workers.run(perform, tasks), 1):
            store.add(outcome.values)
            problems |= outcome.problems
            on_progress(done / len(tasks))
    scores = [_score(cell, metric, values, problems) for cell, metric in plan.scores]
    heard = ((cell, values.get(cell.key_of(EXAMPLE))) for cell, _ in sounds)
    examples = [Example(cell.condition, cell.method, sound) for cell, sound in heard if isinstance(sound, bytes)]
    warnings = list(dict.fromkeys(_warnings(plan.cells, values)))
    for warning in warnings + empty_scores(scores)[:_MOST_LOGGED]:
        _log.warning(warning)
    if any(score.empty for score in scores):
        _log.warning("Methods are compared only on the scenes that all of them have a score for.")
    return Results(plan.study.title, plan.study.note, scores, plan.study.compare, examples, plan.warnings + warnings)


def _score(cell: Cell, metric: str, values: dict[str, Value], problems: dict[str, str]) -> Score:
    key = cell.key_of(metric)
    return Score(cell.condition, cell.method, metric, float(values.get(key, np.nan)), problems.get(key, ""))


def _has_reference_to_check(cell: Cell) -> bool:
    return cell.method == NOISY and isinstance(cell.hearing.source, Scored) and cell.hearing.source.checks


def _warnings(cells: list[Cell], values: dict[str, Value]) -> Iterator[str]:
    for cell in filter(_has_reference_to_check, cells):
        if doubt := values.get(cell.key_of(DOUBT)):
            yield f"{cell.condition.trial} and its reference: {doubt!s}"
    for aid, own in grouped(cells, lambda cell: cell.aid).items():
        if aid:
            most_db = max(float(values.get(cell.key_of(LIMITING), 0)) for cell in own)
            if warning := limiting_warning(most_db, aid):
                yield f"{aid.label}: {reworded(warning)}"


def _tasks(wanted: list[tuple[Cell, str]], stored: dict[str, Value]) -> list[list[Run]]:
    """One task for each scene and listener, of the scores that are neither stored nor part of an earlier task."""
    tasks: dict[str, dict[str, Run]] = defaultdict(dict)
    taken = set(stored)
    for cell, metric in wanted:
        if (key := cell.key_of(metric)) not in taken:
            taken.add(key)
            runs = tasks[f"{cell.hearing.sound} {cell.condition.listener}"]
            runs.setdefault(cell.key, Run(cell.hearing, cell.contender, {})).wanted[key] = cell.question(metric)
    return [list(runs.values()) for runs in tasks.values()]


def _examples(cells: list[Cell], count: int) -> Iterator[Cell]:
    """Every method on the first trial of some conditions, spread over the study, and the clean target."""
    firsts: dict[tuple[str, str], Condition] = {}
    for cell in cells:
        firsts.setdefault((cell.condition.setting, cell.condition.array), cell.condition)
    conditions = list(firsts.values())
    count = min(count, len(conditions))
    middles = ((2 * part + 1) * len(conditions) // (2 * count) for part in range(count))  # of so many equal parts
    chosen = [conditions[middle] for middle in middles]
    for cell in cells:
        if cell.condition in chosen:
            if cell.method == NOISY:
                yield cell._replace(method=CLEAN, contender=Contender(CLEAN), key=f"{cell.key} {CLEAN}")
            yield cell
