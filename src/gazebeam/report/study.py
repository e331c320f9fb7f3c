"""The page of a study."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from gazebeam.metrics.catalogue import METRICS
from gazebeam.report.page import Page
from gazebeam.report.plots import method_figure, sweep_figure
from gazebeam.report.results import NOISY, Results, Score, difference, grouped, mean

_MOST_FIGURES = 8  # for one scene and metric; beyond that, the other swept keys are averaged over


def study_page(results: Results) -> Page:
    page = opening(results)
    for scene, scores in grouped(results.scores, lambda score: score.condition.scene).items():
        page.heading(scene)
        for metric, own in grouped(scores, lambda score: score.metric).items():
            page.heading(metric_label(metric), 3)
            add_tables(page, own, results.compare)
            for caption, part, key in slices(own):
                label = metric_label(metric)
                page.figure(sweep_figure(part, key, label) if key else method_figure(part, label), caption)
    add_examples(page, results)
    return page


def opening(results: Results) -> Page:
    """A page that starts with what was used, and with any scores that are missing."""
    page, conditions = Page(results.title), [score.condition for score in results.scores]
    if results.note:
        page.paragraph(results.note)
    heads, speech = (", ".join(dict.fromkeys(getattr(one, key) for one in conditions)) for key in ("head", "speech"))
    simulated = " Scenes are simulated, and so is gaze unless a scene names a gaze file."
    page.paragraph(
        f"Head: {heads}. Speech: {speech}.{simulated if any(one.listener for one in conditions) else ''} "
        "Intervals are 95 % (Student's t) over trials, after averaging each trial's listeners and swept values. "
        "Differences are paired."
    )
    for (method, note), count in Counter((s.method, s.note) for s in results.scores if s.note).most_common(20):
        page.paragraph(f"{count} score(s) of {method} are empty, and are left out of its means: {note}")
    return page


def add_tables(page: Page, scores: Sequence[Score], compare: Sequence[tuple[str, str]]) -> None:
    """One metric by method and array: means, then paired differences."""
    arrays = {
        name: grouped(own, lambda s: s.method) for name, own in grouped(scores, lambda s: s.condition.array).items()
    }
    methods = list(grouped(scores, lambda score: score.method))
    means = ([method, *(str(mean(own[method])) for own in arrays.values())] for method in methods)
    page.table(f"Means over {len({score.condition.trial for score in scores})} trial(s)", ["", *arrays], means)
    pairs = [
        (a, b) for a, b in (*((method, NOISY) for method in methods), *compare) if a != b and {a, b} <= set(methods)
    ]
    if pairs:
        rows = ([f"{a} − {b}", *(str(difference(own[a], own[b])) for own in arrays.values())] for a, b in pairs)
        page.table("Paired differences", ["", *arrays], rows)


def slices(scores: Sequence[Score]) -> Iterator[tuple[str, Sequence[Score], str | None]]:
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
    for name, sounds in examples.items():
        page.heading(name, 3)
        page.sounds(sounds)


def metric_label(metric: str) -> str:
    return METRICS[metric].label if metric in METRICS else "Direction error (°)"
