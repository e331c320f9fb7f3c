import numpy as np
import pytest

from gazebeam.scenes.conversation import make_turns
from gazebeam.scenes.render import watch, without_bias
from gazebeam.scenes.settings import SceneSettings


def listening(**listener):
    settings = SceneSettings.parse({"duration_s": 600, "listener": listener}, "test")
    turns = make_turns(settings, np.random.default_rng(0))
    tracked, true = watch(settings, turns)
    starts = [turn.start_s for turn in turns]
    floor_deg = np.array([turn.azimuth_deg for turn in turns])[np.searchsorted(starts[1:], true.time_s, "right")]
    return settings, tracked, true, floor_deg


def test_listeners_match_the_published_figures():
    people = [listening(number=number) for number in range(1, 9)]
    on_talker = [np.mean((true.azimuth_deg == floor)[np.abs(true.azimuth_deg) == 30]) for *_, true, floor in people]
    assert np.mean(on_talker) == pytest.approx(0.82, abs=0.03)
    assert 0.055 < np.mean([np.isnan(tracked.azimuth_deg).mean() for _, tracked, *_ in people]) < 0.07
    _, _, true, floor_deg = people[0]
    assert np.count_nonzero(np.diff(true.azimuth_deg)) > 1.3 * np.count_nonzero(np.diff(floor_deg))


def test_eyes_trail_the_turns_by_the_lag():
    _, _, true, floor_deg = listening(lag_s=0.5, lag_deviation_s=0, glance_share=0, away_share=0)
    lag = np.flatnonzero(np.diff(true.azimuth_deg))[:50] - np.flatnonzero(np.diff(floor_deg))[:50]
    np.testing.assert_allclose(lag / 200, 0.5, atol=0.006)


def test_head_makes_its_share_and_the_eyes_the_rest():
    _, _, true, _ = listening(head_turns=True, glance_share=0, away_share=0)
    np.testing.assert_allclose(np.abs(true.azimuth_deg + true.head_yaw_deg), 30, atol=1e-9)
    assert np.median(np.abs(true.head_yaw_deg)) == pytest.approx(0.69 * 30, abs=0.1)


def test_tracker_latency_delays_the_report():
    quiet = {"tracker_error_deg": 0, "tracker_noise_deg": 0, "blinks_per_min": 0, "tracker_rate": 200}
    _, tracked, true, _ = listening(tracker_latency_s=0.1, **quiet)
    np.testing.assert_allclose(tracked.azimuth_deg[20:5020], true.azimuth_deg[:5000], atol=1e-9)


def test_fixation_period_reveals_the_tracker_offset():
    settings, tracked, *_ = listening(tracker_offset_deg=12, fixation_s=4, glance_share=0, away_share=0)
    assert np.nanmedian(tracked.azimuth_deg[tracked.azimuth_deg > 20]) > 38
    corrected = without_bias(tracked, settings).azimuth_deg
    assert np.nanmedian(corrected[corrected > 10]) == pytest.approx(30, abs=1)


def test_perfect_listener_is_always_on_the_talker():
    _, tracked, _, floor_deg = listening(perfect=True)
    np.testing.assert_array_equal(tracked.azimuth_deg, floor_deg)
