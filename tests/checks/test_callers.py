import numpy as np
import pytest
import soundfile
from support import one_talker, short_scene

import gazebeam
from gazebeam.checks.arguments import checked_audio
from gazebeam.checks.doubts import Caller
from gazebeam.checks.likeness import likeness_doubts


@pytest.mark.parametrize(("subtype", "dtype"), [("PCM_16", "int16"), ("PCM_24", "int32")])
def test_integers_are_scaled_as_soundfile_does(tmp_path, subtype, dtype):
    soundfile.write(path := tmp_path / "in.wav", short_scene().mixture, 16_000, subtype)
    whole, floats = (soundfile.read(path, dtype=kind)[0] for kind in (dtype, "float32"))
    np.testing.assert_array_equal(gazebeam.enhance(whole, 16_000, method="bypass"), floats[:, [0, 2]])


def test_unsigned_bytes_are_centred_and_integers_without_a_scale_are_refused():
    assert checked_audio(np.array([[0, 128, 192]], np.uint8), 16_000).tolist() == [[-1, 0, 0.5]]
    with pytest.raises(gazebeam.InputError, match="int64"):
        checked_audio([[1000, -1000]], 16_000)


@pytest.mark.parametrize("value", [50, -1e4, 1e9, 3e38])
@pytest.mark.parametrize("block", [16, 60_000])
def test_an_absurd_sample_is_refused_with_its_place(value, block):
    audio = short_scene().mixture.copy()
    audio[48_000, 1] = value
    start = 48_000 - block // 2
    with pytest.raises(gazebeam.InputError, match=r"absurd sample.* at 3\.000 s in channel 2"):
        checked_audio(audio[start : start + block], 16_000, start=start)


@pytest.mark.parametrize("place", [0, -1])
@pytest.mark.parametrize(("value", "channels"), [(1e4, 1), (1e9, slice(None))])
def test_an_absurd_sample_is_refused_at_the_edge_of_a_block_too(place, value, channels):
    block = short_scene().mixture[48_000:48_032].copy()
    block[place, channels] = value
    with pytest.raises(gazebeam.InputError, match="absurd sample"):
        checked_audio(block, 16_000)


@pytest.mark.parametrize("scale", [1e3, 2**15, 2**23])
def test_floats_on_another_scale_pass_in_any_blocks(scale):
    audio = one_talker(70, noise={"kind": "none"}, mic_noise_db=-200).mixture * np.float32(scale)
    for block in (16, 128, 4096):
        for start in range(0, len(audio), block):
            checked_audio(audio[start : start + block], 16_000)


@pytest.mark.parametrize(
    ("keywords", "remedy"),
    [
        ({"gaze": "gaze.csv"}, r"read_gaze\('gaze.csv'\)"),
        ({"gaze": 30}, r"Gaze\(\[0\], \[30\]\)"),
        ({"gaze": np.zeros(5)}, r"Gaze\(time_s, azimuth_deg\)"),
        ({"array": "head.sofa"}, r"read_array\('head.sofa'\)"),
        ({"array": 4}, "built-in head"),
        ({"mics": 4}, "name of each channel"),
        ({"noise": "noise.wav"}, "soundfile.read"),
    ],
)
def test_an_argument_of_the_wrong_kind_gets_the_call_that_makes_the_right_one(keywords, remedy):
    with pytest.raises(gazebeam.InputError, match=remedy):
        gazebeam.enhance(short_scene().mixture, 16_000, method="bypass", **keywords)


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        (lambda: gazebeam.Enhancer(16_000, method="bypass").process(np.zeros((8, 4)), "gaze.csv"), "take degrees"),
        (lambda: gazebeam.simulate({"duration_s": 2}, array="head.sofa"), "read_array"),
        (lambda: gazebeam.toolbox.steering_vectors("head.sofa", None), "read_array"),
        (lambda: gazebeam.toolbox.analyse(np.zeros((512, 4)), 16_000), "root_hann"),
    ],
)
def test_so_does_one_given_to_a_stream_the_simulator_or_the_toolbox(call, remedy):
    with pytest.raises(gazebeam.InputError, match=remedy):
        call()


def test_python_is_refused_before_any_work_and_in_its_own_words():
    audio, steps = short_scene().mixture[:, [0, 2, 1, 3]], []
    with pytest.raises(gazebeam.InputError, match=r'mics="left-front,right-front,left-rear,right-rear".*checks=False'):
        gazebeam.enhance(audio, 16_000, method="bypass", on_steps=steps.append)
    assert not steps
    assert gazebeam.enhance(audio, 16_000, method="bypass", checks=False).shape == (80_000, 2)


@pytest.mark.parametrize(
    ("caller", "expected"),
    [
        (Caller.COMMAND, "a--b.wav: --mics left-front,skip, --gaze-offset, --no-checks, --jobs"),
        (Caller.PYTHON, 'a--b.wav: mics="left-front,skip", Gaze.corrected(offset_s=...), checks=False, --jobs'),
        (Caller.STUDY, 'a--b.wav: mics = "left-front,skip", the key gaze_offset, checks = false, --jobs'),
    ],
)
def test_remedies_are_worded_for_the_caller(caller, expected):
    assert caller.reword("a--b.wav: --mics left-front,skip, --gaze-offset, --no-checks, --jobs") == expected


def test_speech_in_loud_noise_is_related_to_itself_and_to_no_other():
    scene = short_scene()
    assert not likeness_doubts(scene.target, scene.mixture[:, [0, 2]], 16_000)
    for other in (scene.unwanted["noise"][:, :2], one_talker(0, duration_s=5, seed=3).target):
        assert [doubt.kind for doubt in likeness_doubts(scene.target, other, 16_000)] == ["unrelated"]


def test_the_noise_passes_the_same_checks_as_the_audio(command, caplog):
    audio, noise = short_scene().mixture, short_scene().truth.noise
    gazebeam.enhance(audio, 16_000, method="bypass", noise=noise)
    assert not caplog.text
    with pytest.raises(gazebeam.InputError, match=r"recording of the noise: .*channel order.*checks=False"):
        gazebeam.enhance(audio, 16_000, method="bypass", noise=noise[:, [0, 2, 1, 3]])
    gazebeam.Enhancer(16_000, method="bypass", noise=noise * np.float32([1, 0, 1, 1]), checks=True)
    assert "recording of the noise: Channel 2 (left-rear) is silent" in caplog.text

    soundfile.write("in.wav", audio, 16_000, "FLOAT")
    soundfile.write("noise.wav", noise * [1, 1, 1, -1], 16_000, "FLOAT")
    given = ("--noise", "noise.wav")
    enhance = ("enhance", "in.wav", "-o", "out.wav", "--method", "bypass", *given)
    status, _, message = command(*enhance)
    assert (status, "recording of the noise: The polarity of channel 4" in message) == (2, True)
    assert command(*enhance, "--no-checks")[0] == 0
    assert "recording of the noise: The polarity" in command("inspect", "in.wav", *given)[1]


def test_a_fault_of_the_rig_is_named_once_for_the_audio_and_its_noise(caplog):
    dead = np.float32([1, 0, 1, 1])
    gazebeam.enhance(short_scene().mixture * dead, 16_000, method="bypass", noise=short_scene().truth.noise * dead)
    assert len(caplog.records) == 1
