import numpy as np
import pytest

import gazebeam
from gazebeam.dsp.activity import active_power
from gazebeam.scenes.attention import make_schedule
from gazebeam.scenes.conversation import make_turns
from gazebeam.scenes.render import watch
from gazebeam.scenes.settings import SceneSettings

RATE = 16_000
THREE_AT_ONCE = [{"azimuth_deg": 40 * (2 - number), "conversation": number} for number in (1, 2, 3)]
TWO_PAIRS = [{"azimuth_deg": azimuth_deg, "conversation": 1 + (azimuth_deg < 0)} for azimuth_deg in (60, 30, -30, -60)]


def render(**keys):
    return gazebeam.simulate({"duration_s": 4, "talkers": THREE_AT_ONCE, "noise": {"kind": "none"}} | keys)


def listening(**keys):
    settings = SceneSettings.parse({"duration_s": 600, "talkers": TWO_PAIRS} | keys, "test")
    turns = make_turns(settings, np.random.default_rng(0))
    return turns, make_schedule(settings), *watch(settings, turns)


def test_the_target_follows_the_eyes_after_the_cue_time():
    scene = render(attention={"schedule": [[0, 3], [2, 1]], "cue_s": 0.25}, listener={"away_share": 0})
    assert scene.switches == [(2, 3, 1)]
    np.testing.assert_array_equal(scene.true_gaze.azimuth_deg, np.where(scene.true_gaze.time_s < 2, -40, 40))
    cue, faded = round(2.25 * RATE), round(2.27 * RATE)
    assert (scene.attention[:cue] == [0, 0, 1]).all()
    assert (scene.attention[faded:] == [1, 0, 0]).all()
    assert (np.diff(scene.attention[cue - 1 : faded, 0]) > 0).all()
    np.testing.assert_allclose(scene.attention.sum(axis=1), 1, atol=1e-6)
    np.testing.assert_array_equal(scene.target[:cue], scene.direct["talker-3"][:cue, ::2])
    np.testing.assert_array_equal(scene.target[faded:], scene.direct["talker-1"][faded:, ::2])


def test_attention_moves_sound_between_the_parts_but_leaves_the_mixture():
    staying, moving = render(), render(attention={"stay_s": [0.5, 1]})
    np.testing.assert_allclose(moving.mixture, staying.mixture, atol=1e-6)
    everyone = sum(moving.direct.values())
    np.testing.assert_allclose(moving.mixture, everyone + moving.unwanted["microphone-noise"], atol=1e-6)
    assert gazebeam.score(moving.target[RATE:], moving.mixture[RATE:, ::2], RATE, "si_sdr_db") < 0
    assert not moving.truth.talkers[moving.attention == 0].any()
    assert moving.select(("left-front", "left-rear")).direct["talker-2"].shape == (4 * RATE, 2)


def test_snr_is_that_of_one_conversation():
    scene = render(snr_db=-20, snr_at="microphones", noise={"azimuths_deg": [0, 180]})
    speech = np.mean([active_power(ear, RATE) for sound in scene.direct.values() for ear in sound.T[::2]])
    assert 10 * np.log10(speech / np.mean(scene.unwanted["noise"][:, ::2] ** 2)) == pytest.approx(-20, abs=0.05)


def test_conversations_go_on_at_once_and_their_members_take_turns():
    turns, *_ = listening(talkers=[*TWO_PAIRS, {"conversation": 7}], own_voice={"conversation": 2})
    assert [turn[:3] for turn in turns if turn.talker == "5"] == [("5", 1, 600)]
    for members in ({"1", "2"}, {"3", "4", "wearer"}):
        own = [turn for turn in turns if turn.talker in members]
        assert {turn.talker for turn in own} == members
        assert sum(turn.end_s - turn.start_s for turn in own) == pytest.approx(600 * 3 / 3.2, rel=0.03)


def test_random_stays_keep_their_range_and_are_the_same_for_all_listeners():
    _, schedule, *_ = listening(attention={"stay_s": [3, 6]})
    stays_s = np.diff([switch.time_s for switch in schedule.switches])
    assert 3 <= stays_s.min() < 3.2 < 5.8 < stays_s.max() <= 6
    assert listening(attention={"stay_s": [3, 6]}, listener={"number": 2})[1] == schedule


def test_the_eyes_jump_to_whoever_has_the_floor_and_stay_off_other_conversations():
    turns, schedule, _, true = listening(attention={"stay_s": [3, 6]}, listener={"lag_s": 1, "lag_deviation_s": 0})
    for time_s, _, new in schedule.switches:
        begun = [turn for turn in turns if turn.start_s <= time_s and (turn.azimuth_deg < 0) == (new == 2)]
        assert true.azimuth_deg[np.searchsorted(true.time_s, time_s)] == begun[-1].azimuth_deg
    outsiders_deg = np.where(schedule.at(true.time_s)[:, None] == 1, [-30, -60], [30, 60])
    assert np.abs(true.azimuth_deg[:, None] - outsiders_deg).min() >= 12


def test_glances_at_other_conversations_are_brief_and_take_their_share():
    shares = []
    for number in range(1, 9):
        *_, true = listening(listener={"number": number, "outside_share": 0.1, "away_share": 0})
        outside = true.azimuth_deg < 0
        shares.append(outside.mean())
    assert np.mean(shares) == pytest.approx(0.1, abs=0.02)
    edges = np.flatnonzero(np.diff(outside))
    assert np.median(np.diff(edges)[::2]) / 200 == pytest.approx(0.4, abs=0.05)


def test_with_the_look_as_target_only_the_person_looked_at_is_wanted(tmp_path):
    (tmp_path / "gaze.csv").write_text(
        "time_s,azimuth_deg,head_yaw_deg\n0,22,10\n1,,10\n2,-38,10\n3,-10,10\n4,-10,10\n"
    )
    keys = {"talkers": TWO_PAIRS[1:3], "listener": {"gaze": tmp_path / "gaze.csv"}}
    scene = render(attention={"target": "look"}, **keys)
    at = [round(time_s * RATE) for time_s in (0.5, 1.5, 2.09, 2.13, 3.13)]
    assert scene.attention[at].tolist() == [[1, 0], [1, 0], [1, 0], [0, 1], [0, 0]]
    np.testing.assert_array_equal(render(**keys).looked_at, scene.attention)
    assert scene.settings.listener_changes_sound


def test_turns_from_a_file_belong_to_their_talkers_conversations(tmp_path):
    (tmp_path / "turns.csv").write_text("talker,start_s,end_s\n1,1,2\n2,2,4\n3,1,3\n4,3,4\n")
    keys = {"conversation": {"turns": tmp_path / "turns.csv"}, "attention": {"schedule": [[0, 1], [2.5, 2]]}}
    scene = render(talkers=TWO_PAIRS, listener={"perfect": True}, **keys)
    assert list(scene.gaze.at(np.array([1.5, 2.2, 2.7, 3.5]))[0]) == [60, 30, -30, -60]
    assert scene.attention[[2 * RATE, 3 * RATE]].tolist() == [[1, 1, 0, 0], [0, 0, 1, 1]]


def test_resting_eyes_wander_round_their_place_and_the_tracker_scales_them():
    listener = {"rests": [{"azimuth_deg": 10, "start_s": 100, "end_s": 400}], "away_share": 0}
    *_, tracked, true = listening(listener=listener | {"tracker_gain": 0.5, "tracker_error_deg": 0})
    resting = (true.time_s >= 100) & (true.time_s < 400)
    assert true.azimuth_deg[resting].mean() == pytest.approx(10, abs=0.3)
    assert true.azimuth_deg[resting].std() == pytest.approx(2, abs=0.2)
    assert set(true.azimuth_deg[~resting]) == {30, 60}
    assert np.nanmean(tracked.at(np.arange(101, 399.0))[0]) == pytest.approx(5, abs=0.3)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"attention": {"schedule": [[0, 4]]}}, "no talker has conversation = 4"),
        ({"own_voice": {"conversation": 4}}, "own_voice names conversation 4"),
        ({"attention": {"schedule": [[1, 1]]}}, "must start at 0"),
        ({"attention": {"schedule": [[0, 1]], "stay_s": [1, 2]}}, "either schedule or stay_s"),
        ({"listener": {"rests": [{"start_s": 9}]}}, "after the scene's end"),
        ({"rivals": [{"conversation": 2}]}, "unknown key 'conversation'"),
    ],
)
def test_an_impossible_plan_is_named(keys, message):
    with pytest.raises(gazebeam.InputError, match=message):
        render(**keys)


@pytest.mark.parametrize(("scale", "warned"), [(1, False), (np.pi / 180, True)])
def test_recorded_gaze_in_radians_is_doubted(tmp_path, caplog, scale, warned):
    rows = "".join(f"{n / 50},{scale * (30 if n < 50 else -30)}\n" for n in range(101))
    (tmp_path / "gaze.csv").write_text(f"time_s,azimuth_deg\n{rows}")
    gazebeam.simulate({"duration_s": 2, "noise": {"kind": "none"}, "listener": {"gaze": tmp_path / "gaze.csv"}})
    assert ("seem to be in radians" in caplog.text) == warned
