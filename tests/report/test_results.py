import numpy as np
import pytest
from scipy import stats

from gazebeam.report.results import Condition, Score, difference, mean


def scores(values):
    """From (trials, listeners)."""
    places = np.ndenumerate(values)
    return [
        Score(Condition("s", {}, "a", 4, "h", "v", trial, who), "m", "estoi", value) for (trial, who), value in places
    ]


def test_intervals_are_students_over_trials_and_differences_are_paired():
    a, b = np.random.default_rng(0).normal(size=(2, 6, 3))
    low, high = stats.ttest_rel(a.mean(axis=1), b.mean(axis=1)).confidence_interval()
    assert difference(scores(a), scores(b)[::-1]) == pytest.approx(((low + high) / 2, (high - low) / 2, 6))


def test_one_trial_has_no_interval_and_empty_scores_are_left_out():
    assert str(mean(scores(np.array([[0.5], [np.nan]])))) == "0.500"
