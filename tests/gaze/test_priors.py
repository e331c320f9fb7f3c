import numpy as np

from gazebeam.gaze.priors import histogram_prior, table_prior
from gazebeam.gaze.table import GazeTable

DIRECTIONS = np.array([-15.0, 0, 15])


def test_histogram_counts_the_latest_frames_and_spreads_unknown_ones():
    shares = histogram_prior(DIRECTIONS, 3)(np.array([14, 70, -1, np.nan, np.nan, np.nan]))
    expected = np.array([[0, 0, 9], [0, 0, 9], [0, 3, 6], [1, 4, 4], [2, 5, 2], [3, 3, 3]]) / 9
    np.testing.assert_allclose(shares, expected)


def test_table_is_turned_round_by_bayes_and_unseen_gaze_says_nothing():
    rows = np.zeros((48, 48))
    rows[22, 22], rows[24, [22, 24]], rows[26, 26] = 1, (0.25, 0.75), 1
    shares = table_prior(DIRECTIONS, GazeTable(rows))(np.array([-15, 0, 90, np.nan]))
    np.testing.assert_allclose(shares, [[0.8, 0.2, 0], [0, 1, 0], [1 / 3] * 3, [1 / 3] * 3])
