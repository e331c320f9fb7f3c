"""Whom attend keeps, given where the wearer looks."""

import numpy as np
import pytest
from listening import RATE, kept_db, looking, render, short_of
from support import SIX, estoi_gain

import gazebeam

AT_ONCE = [{"azimuth_deg": 28, "conversation": 1}, {"azimuth_deg": -24, "conversation": 2}]
SWITCHES = {"schedule": [[0, 1], [3, 2], [6, 1], [9, 2]]}
AT_A_TABLE = {
    "room": {"t60_s": 0.4, "elevations": True, "direct_s": 0.02},
    "table": {},
    "worn": {"position_error_mm": 3},
}
LOOK = {"follow": "look"}


@pytest.mark.parametrize("head_turns", [False, True])
@pytest.mark.parametrize(("settings", "after_s"), [({}, 0.7), (LOOK, 0.3)])
def test_of_two_who_talk_at_once_the_one_looked_at_wins_on_every_look(settings, after_s, head_turns):
    listener = {"away_share": 0, "head_turns": head_turns}
    scene = render(talkers=AT_ONCE, attention=SWITCHES, listener=listener, snr_db=12, duration_s=12)
    out = gazebeam.enhance(scene.mixture, RATE, gaze=scene.gaze, settings=settings)
    for switch in scene.switches:
        stay = switch.time_s + after_s, switch.time_s + 3
        assert kept_db(scene.direct[f"talker-{switch.new}"], out, *stay) > -3
        assert kept_db(scene.direct[f"talker-{switch.old}"], out, *stay) < -12


def test_a_conversation_fades_when_the_wearer_leaves_it_for_another():
    seats = [(50, 1), (20, 1), (-20, 2), (-50, 2)]
    talkers = [{"azimuth_deg": azimuth_deg, "conversation": number} for azimuth_deg, number in seats]
    scene = render(talkers=talkers, attention={"schedule": [[0, 1], [6, 2]]}, snr_db=12, duration_s=12)
    out = gazebeam.enhance(scene.mixture, RATE, gaze=scene.gaze)
    old, new = (sum(scene.direct[f"talker-{n}"] for n in numbers) for numbers in ((1, 2), (3, 4)))
    assert kept_db(old, out, 1, 6) > kept_db(new, out, 1, 6) + 10
    assert kept_db(new, out, 7, 12) > kept_db(old, out, 7, 12) + 10


def test_a_glance_at_a_silent_partner_or_at_nobody_keeps_the_talker(tmp_path):
    scene = render(tmp_path, [(2, 0, 2), (1, 2, 8)], snr_db=5)
    gaze = looking((0, -30), (2.2, 30), (4, -30), (5, 30), (6, 0), (7, 30))
    out = gazebeam.enhance(scene.mixture, RATE, gaze=gaze)
    assert min(kept_db(scene.wanted["talker-1"], out, *glance) for glance in ((4, 5), (6, 7))) > -3


def test_eyes_on_nobody_cost_nothing():
    scene = render(talkers=[{"azimuth_deg": 38}, {"azimuth_deg": -35}], snr_db=2, duration_s=12)
    resting, without = (
        estoi_gain(scene, gazebeam.enhance(scene.mixture, RATE, gaze=gaze)) for gaze in (looking((0, 0)), None)
    )
    assert resting > without - 0.02 > 0.15


@pytest.mark.parametrize("gaze_deg", [-30, 0], ids=["on a silent person", "on nobody"])
def test_following_the_look_drops_even_the_only_one_who_speaks(tmp_path, gaze_deg):
    scene = render(tmp_path, [(2, 0, 1.5), (1, 1.5, 8)], snr_db=15)
    out = gazebeam.enhance(scene.mixture, RATE, gaze=looking((0, -30), (1.5, 30), (4, gaze_deg)), settings=LOOK)
    assert kept_db(scene.wanted["talker-1"], out, 2, 4) > -3
    assert kept_db(scene.wanted["talker-1"], out, 4.3, 8) < -12


def test_following_the_look_keeps_the_conversation_once_gaze_is_lost(tmp_path):
    scene = render(tmp_path, [(2, 0, 2), (1, 2, 4), (2, 4, 8)], snr_db=10)
    out = gazebeam.enhance(scene.mixture, RATE, gaze=looking((0, -30), (2, 30), (3.5, np.nan)), settings=LOOK)
    assert kept_db(scene.wanted["talker-2"], out, 5, 8) > -3


@pytest.mark.parametrize("mics", [pytest.param(SIX[:4:2], marks=short_of("0.02 worse")), SIX[:4], SIX], ids=len)
def test_at_a_table_a_measured_array_is_no_worse_than_the_built_in_head(mics):
    talkers = [{"azimuth_deg": 24, "distance_m": 1.1}, {"azimuth_deg": -12, "distance_m": 1.0, "elevation_deg": 10}]
    scene = render(
        mics=mics, talkers=talkers, snr_db=5, noise={"azimuths_deg": [40, 110, 180, -110, -50]}, **AT_A_TABLE
    )
    measured, built_in = (
        estoi_gain(scene, gazebeam.enhance(scene.mixture, RATE, gaze=scene.gaze, mics=mics, array=array))
        for array in (scene.array, None)
    )
    assert measured > built_in - 0.005 > 0.05
