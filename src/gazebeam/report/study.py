"""The page of a study."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from gazebeam.report.comparisons import Summary, pooled
from gazebeam.report.figures import add_figure
from gazebeam.report.labels import key_label, metric_label
from gazebeam.report.page import Page
from gazebeam.report.plots import metric_figures
from gazebeam.report.results import Results, Score, grouped

_MOST_FIGURES = 8  # for one scene and metric; beyond that, the other swept keys are averaged over
_MOST_NOTES = 20
_LONGEST_NAME = 80


class Plot(NamedTuple):
    """A figure of one scene and metric."""

    stem: str  # of its files, within the study's folder
    caption: str
    scores: Sequence[Score]
    key: str | None  # the swept key along its axis


def study_page(results: Results, summaries: Sequence[Summary], folder: Path) -> Page:
    """The figures' files are written into `folder`."""
    page = opening(results)
    page.paragraph(
        "Each p is that of a two-sided paired t-test over the trials, with Holm's correction for all of this study's "
        "tests of the same metric. The intervals are not corrected."
    )
    figures: dict[str, Figure] = {}
    plots = plots_of(results.scores)
    for own in grouped(plots, lambda plot: plot.scores[0].metric).values():
        drawn = metric_figures([(plot.scores, plot.key) for plot in own])
        figures |= dict(zip((plot.stem for plot in own), drawn, strict=True))
    shown = grouped(plots, lambda plot: (plot.scores[0].condition.scene, plot.scores[0].metric))
    rows = grouped(summaries, lambda row: (row.condition.scene, row.metric))
    for scene, of_scene in grouped(results.scores, lambda score: score.condition.scene).items():
        page.heading(scene)
        for metric, scores in grouped(of_scene, lambda score: score.metric).items():
            page.heading(metric_label(metric), 3)
            for plot in shown[scene, metric]:
                add_figure(page, figures.pop(plot.stem), f"{plot.caption} ({plot.stem}.pdf)", folder / plot.stem)
            _add_condition_tables(page, rows[scene, metric])
            if scores[0].condition.swept:
                add_pooled_tables(page, scores, results.compare)
    add_examples(page, results)
    return page


def opening(results: Results) -> Page:
    """A page that starts with any warnings, with what was used, and with any scores that are missing."""
    page = Page(results.title)
    for warning in results.warnings:
        page.alert(warning)
    if results.note:
        page.paragraph(results.note)
    conditions = [score.condition for score in results.scores]
    heads = ", ".join(dict.fromkeys(condition.head for condition in conditions))
    speech = ", ".join(dict.fromkeys(condition.speech for condition in conditions))
    simulated = " Scenes are simulated, and so is gaze unless a scene names a gaze file."
    page.paragraph(
        f"Head: {heads}. Speech: {speech}.{simulated if any(one.listener for one in conditions) else ''} "
        "Intervals are 95 % (Student's t) over trials, after averaging each trial's listeners. Differences are paired."
    )
    if notes := empty_scores(results.scores):
        page.alert(
            "Some scores are empty, so methods are compared only on the scenes that all of them have a score for."
        )
        for note in notes[:_MOST_NOTES]:
            page.paragraph(note)
    return page


def empty_scores(scores: Sequence[Score]) -> list[str]:
    """A sentence for each method and reason, the most frequent first."""
    counts = Counter((score.method, score.note) for score in scores if score.note)
    return [f"{count} score(s) of {method} are empty: {note}" for (method, note), count in counts.most_common()]


def add_pooled_tables(page: Page, scores: Sequence[Score], compare: Sequence[tuple[str, str]]) -> None:
    """One metric by method and fitting, averaged over the swept values."""
    fittings = grouped(scores, lambda score: score.condition.fitting).values()
    rows = [row for own in fittings for row in pooled(own, compare)]
    _add_tables(page, rows, ", averaged over the swept values", "", _by_method_and_fitting)


def _add_condition_tables(page: Page, summaries: Sequence[Summary]) -> None:
    """Of one scene and metric. With a sweep, each fitting has tables of its own, with a row for each swept value."""
    if not (swept := summaries[0].condition.swept):
        _add_tables(page, summaries, "", "", _by_method_and_fitting)
        return
    for fitting, rows in grouped(summaries, lambda row: row.condition.fitting).items():
        _add_tables(page, rows, f", {fitting}", ", ".join(map(key_label, swept)), _by_value_and_method)


def _by_method_and_fitting(row: Summary) -> tuple[str, str]:
    return row.label, row.condition.fitting


def _by_value_and_method(row: Summary) -> tuple[str, str]:
    return ", ".join(map(str, row.condition.swept.values())), row.label


def _add_tables(
    page: Page, summaries: Sequence[Summary], remark: str, corner: str, place: Callable[[Summary], tuple[str, str]]
) -> None:
    """The means, and then the paired differences. `place` names each one's row and column."""
    trials = [row.mean.trials for row in summaries if row.mean.trials] or [0]
    counted = f"{min(trials)} to {max(trials)}" if min(trials) < max(trials) else str(trials[0])
    for paired, own in grouped(summaries, lambda row: bool(row.versus)).items():
        cells = {place(row): _cell(row) for row in own}
        rows, columns = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
        page.table(
            ("Paired differences" if paired else f"Means over {counted} trial(s)") + remark,
            [corner, *columns],
            ([row, *(cells.get((row, column), "") for column in columns)] for row in rows),
        )
    if any(row.left_out and row.mean.trials for row in summaries):
        page.paragraph("† Scenes in which a method has no score are left out here, for all methods.")


def _cell(row: Summary) -> str:
    text = str(row.mean) + " †" * bool(row.left_out and row.mean.trials)
    if math.isnan(row.p_holm):
        return text
    return f"{text}\np < 0.001" if row.p_holm < 0.001 else f"{text}\np = {row.p_holm:.3f}"


def plots_of(scores: Sequence[Score]) -> list[Plot]:
    """The study's figures. They depend on no score's value, so their names are known before the work."""
    plots = []
    uses: Counter[str] = Counter()
    for (_, metric), own in grouped(scores, lambda score: (score.condition.scene, score.metric)).items():
        for caption, part, key in _slices(own):
            name = _file_name(metric, caption)
            uses[name] += 1
            stem = name if uses[name] == 1 else f"{name}.{uses[name]}"
            plots.append(Plot(f"figures/{stem}", caption, part, key))
    return plots


def _file_name(metric: str, caption: str) -> str:
    """One that every system allows, and in which -5 stays apart from 5."""
    words = re.findall(r"[a-z0-9_]+", re.sub(r"-(?=\d)", "minus", caption.lower()))
    return "-".join([metric, *words])[:_LONGEST_NAME]


def _slices(scores: Sequence[Score]) -> Iterator[tuple[str, Sequence[Score], str | None]]:
    """A caption, its scores, and the swept key with the most values, for each combination of the other keys."""
    condition = scores[0].condition
    if not condition.swept:
        yield condition.scene, scores, None
        return
    key = max(condition.swept, key=lambda name: len({score.condition.swept[name] for score in scores}))
    parts = grouped(scores, lambda s: "".join(f", {k} = {v}" for k, v in s.condition.swept.items() if k != key))
    if len(parts) > _MOST_FIGURES:
        parts = {", averaged over the other swept keys": list(scores)}
    for caption, part in parts.items():
        yield condition.scene + caption, part, key


def add_examples(page: Page, results: Results) -> None:
    examples: dict[str, dict[str, bytes]] = defaultdict(dict)
    for condition, method, sound in results.examples:
        examples[f"{condition.setting}; {condition.array}; trial {condition.trial}"][method] = sound
    if examples:
        page.heading("Listen")
        if any(example.condition.audiogram for example in results.examples):
            page.paragraph("These examples have not passed the hearing stage.")
    for name, sounds in examples.items():
        page.heading(name, 3)
        page.sounds(sounds)
