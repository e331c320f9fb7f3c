import numpy as np
import pytest
from support import SIX, one_talker, short_scene

import gazebeam
from gazebeam.checks.mirror import MirrorWatch
from gazebeam.checks.pairing import require_pairing
from gazebeam.training.heads import random_head


def check(audio, mics):
    require_pairing(audio, 16_000, gazebeam.built_in_array(mics))


@pytest.mark.parametrize(
    ("order", "said", "fits"),
    [
        ([0, 2, 1, 3], SIX[:4], "left-front,right-front,left-rear,right-rear"),
        ([0, 2], SIX[:2], "left-front,right-front"),
        ([0, 1], SIX[:4:2], "left-front,left-rear"),
    ],
)
def test_a_wrong_order_is_refused_with_the_one_that_fits(order, said, fits):
    with pytest.raises(gazebeam.InputError, match=f"--mics {fits} "):
        check(short_scene().mixture[:, order], said)
    check(short_scene().mixture[:, order], fits.split(","))


def test_six_interleaved_channels_get_their_order():
    with pytest.raises(gazebeam.InputError, match="left-front,right-front,left-rear,right-rear,left-canal,right-canal"):
        check(one_talker(0, mics=SIX).mixture[:, [0, 2, 1, 3, 4, 5]], SIX)


@pytest.mark.parametrize("seed", range(6))
def test_correct_files_are_never_refused(seed):
    rng = np.random.default_rng(seed)
    keys = [
        {"snr_db": 60},
        {"noise": {"kind": "none"}},
        {"noise": {"azimuths_deg": [0]}},
        {"room": {}, "noise": {"azimuths_deg": [90]}},
        {"mic_noise_db": 10},
        {},
    ][seed]
    audio = gazebeam.simulate(
        {"duration_s": 3, "talkers": [{"azimuth_deg": 90 * (seed // 5)}], **keys}, array=random_head(rng, SIX)
    ).mixture
    for heard in (audio, audio * [1, 0, 1, 1, 1, 1], audio * [1, -1, 1, 1, 1, 1], rng.normal(size=audio.shape)):
        for kept in ([0, 1], [0, 2], [0, 1, 2, 3], range(6)):
            require_pairing(heard[:, kept], 16_000, gazebeam.built_in_array([SIX[m] for m in kept]))


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"talkers": [{"azimuth_deg": 30}], "snr_db": 5},
        {"talkers": [{"azimuth_deg": 15}, {"azimuth_deg": 45}], "rivals": [{"azimuth_deg": -30}], "snr_db": 5},
    ],
)
def test_mirrored_gaze_is_noticed_and_true_gaze_is_not(keys):
    scene = gazebeam.simulate(
        {"duration_s": 30, "noise": {"kind": "speech-shaped", "azimuths_deg": [0, 120, -120]}} | keys
    )
    verdicts = []
    for audio in (scene.mixture, scene.mixture[:, [2, 3, 0, 1]]):
        watch = MirrorWatch(16_000, scene.array, scene.gaze)
        watch.hear(audio)
        verdicts.append(watch.mirrored())
    assert verdicts == [False, True]


def test_loud_rivals_in_the_mirror_image_raise_no_alarm():
    keys = {
        "talkers": [{"azimuth_deg": 15}, {"azimuth_deg": 45}],
        "rivals": [{"azimuth_deg": -15}, {"azimuth_deg": -45}],
    }
    scene = gazebeam.simulate(keys | {"duration_s": 60, "noise": {"kind": "none"}})
    watch = MirrorWatch(16_000, scene.array, scene.gaze)
    watch.hear(scene.mixture)
    assert not watch.mirrored()
