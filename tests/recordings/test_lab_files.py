import csv
import json
from fractions import Fraction
from functools import cache

import exports
import numpy as np
import pytest
import soundfile
import soxr
from support import estoi_gain, short_scene

import gazebeam
from gazebeam.recordings.channels import open_channels
from gazebeam.recordings.sync import align_by_sound
from gazebeam.scenes.files import simulate_into

ENHANCE = ("enhance", "mixture.wav", "-o", "out.wav")


@cache
def sided():
    """Only gaze can tell the talkers from the rival."""
    keys = {"duration_s": 8, "talkers": [{"azimuth_deg": 30}], "rivals": [{"azimuth_deg": -30}], "snr_db": 10}
    return gazebeam.simulate(
        keys | {"noise": {"azimuths_deg": [120, -120]}, "listener": {"head_turns": True, "head_share": 0.3}}
    )


def out():
    return soundfile.read("out.wav", dtype="float32")[0]


def seen_gaze():
    return np.genfromtxt("trace.csv", delimiter=",", names=True)["gaze_deg"]


@pytest.fixture
def scene(tmp_path):
    simulate_into(tmp_path, sided().settings)
    (tmp_path / "tracker").mkdir()
    return sided()


@pytest.mark.parametrize("name", exports.FORMATS)
def test_each_format_enhances_as_the_plain_table_does_once_its_offset_is_given(command, scene, tmp_path, name):
    write, layout, _ = exports.FORMATS[name]
    options = ("--gaze", write(tmp_path / "tracker", scene.gaze), *(("--gaze-layout", layout) if layout else ()))
    status, _, message = command(*ENHANCE, *options)
    assert (status, "Give --gaze-offset" in message) == (2, True)
    assert command(*ENHANCE, *options, "--gaze-offset", 0)[0] == 0
    plain = estoi_gain(scene, gazebeam.enhance(scene.mixture, 16_000, gaze=scene.gaze))
    assert estoi_gain(scene, out()) == pytest.approx(plain, abs=0.02)
    assert plain > 0.2


def test_a_second_point_corrects_drift(command, scene, tmp_path):
    exports.table(tmp_path / "ramp.csv", ["time_s", "azimuth_deg"], ((n / 1000, n / 100) for n in range(8000)))
    assert (
        command(
            *ENHANCE, "--gaze", "ramp.csv", "--gaze-offset", -1, "--gaze-point", "100:99.5", "--trace", "trace.csv"
        )[0]
        == 0
    )
    assert seen_gaze()[749] == pytest.approx(10 * 7 / 1.005, abs=0.02)


def write_video(path, sound, rate, sound_from_s):
    av = pytest.importorskip("av")
    with av.open(str(path), "w") as video:
        pictures, track = (
            video.add_stream("mpeg4", 1, width=16, height=16),
            video.add_stream("aac", rate, layout="mono"),
        )
        video.mux(pictures.encode(av.VideoFrame(16, 16, "yuv420p")) + pictures.encode())
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(sound[None], np.float32), "flt", "mono")
        frame.rate, frame.time_base, frame.pts = rate, Fraction(1, rate), round(sound_from_s * rate)
        video.mux(track.encode(frame) + track.encode())


@pytest.mark.parametrize("name", ["glasses-3", "neon"])
def test_the_scene_video_beside_the_gaze_gives_the_offset(command, scene, tmp_path, name):
    """The video starts 0.7 s into the audio, and its sound 0.3 s after its first picture."""
    gaze, folder = scene.gaze, tmp_path / "tracker"
    exports.FORMATS[name][0](folder, gaze.corrected(offset_s=-0.7))
    frames = [["a", exports.NS + n * 10**8] for n in range(70)]
    exports.table(folder / "world_timestamps.csv", ["section id", "timestamp [ns]"], frames)
    write_video(folder / "scenevideo.mp4", soxr.resample(scene.mixture[16_000:, 3], 16_000, 24_000), 24_000, 0.3)
    status, _, message = command(*ENHANCE, "--gaze", "tracker")
    assert status == 0, message
    assert float(message.split("offset is ")[1].split()[0]) == pytest.approx(
        0.7 if name == "glasses-3" else 0, abs=0.01
    )


def test_sound_gives_offset_and_drift_and_a_poor_or_broken_match_is_refused(tmp_path):
    keys = {"duration_s": 100, "noise": {"azimuths_deg": [0, 120, -120], "voices": 3}}
    mixture, other = (gazebeam.simulate(keys | {"seed": seed, "rate": 16_000}).mixture for seed in (0, 1))
    soundfile.write(tmp_path / "audio.wav", mixture, 16_000)
    audio = open_channels([tmp_path / "audio.wav"])

    def align(sound):
        soundfile.write(tmp_path / "sound.wav", sound, 22_050)
        return align_by_sound(audio, tmp_path / "sound.wav")

    heard = soxr.resample(mixture[80_000:, 3], 16_000 * 1.0003, 22_050)
    offset_s, drift = align(heard)
    assert (offset_s, drift) == (pytest.approx(5, abs=0.005), pytest.approx(3e-4, abs=4e-5))
    with pytest.raises(gazebeam.InputError, match="jumps"):
        align(np.delete(heard, slice(10**6, 10**6 + 9000)))
    with pytest.raises(gazebeam.InputError, match=r"poorly|jumps"):
        align(soxr.resample(other[:, 0], 16_000, 22_050))


def test_an_xdf_file_with_audio_and_gaze_needs_no_offset(command, scene, tmp_path):
    late = gazebeam.Gaze(scene.gaze.time_s[50:], scene.gaze.azimuth_deg[50:], scene.gaze.head_yaw_deg[50:])
    path = exports.xdf(tmp_path, late, scene.mixture)
    assert "eyes, head, mics" in command("enhance", path, "-o", "out.wav")[2]
    both = ("--audio-stream", "mics", "--gaze", path, "--gaze-layout", exports.XDF_LAYOUT, "--trace", "trace.csv")
    assert command("enhance", path, "-o", "out.wav", *both)[0] == 0
    expected = late.at((np.arange(1000) * 128 + 127) / 16_000)[0]
    known = np.isfinite(expected)
    np.testing.assert_allclose(seen_gaze()[known], expected[known], atol=1e-3)


def test_claritys_files_of_pairs_are_joined_and_channels_can_be_skipped(command, scene):
    for name, channels in (("CH1", [0, 2]), ("CH2", [0, 0]), ("CH3", [1, 3])):
        soundfile.write(f"{name}.wav", scene.mixture[:, channels], 16_000, "FLOAT")
    three = (
        "enhance",
        "CH1.wav",
        "--add-channels",
        "CH2.wav",
        "--add-channels",
        "CH3.wav",
        "-o",
        "out.wav",
        "--method",
        "wiener-dir",
    )
    fitting = "left-front,right-front,skip,skip,left-rear,right-rear"
    assert f"--mics {fitting} " in command(*three, "--mics", "left-front,left-rear,skip,-,right-front,right-rear")[2]
    assert command(*three, "--mics", fitting)[0] == 0
    np.testing.assert_allclose(out(), gazebeam.enhance(scene.mixture, 16_000, method="wiener-dir"), atol=1e-6)
    soundfile.write("CH3.wav", scene.mixture[1:, :2], 16_000)
    assert "cut alike" in command(*three, "--mics", fitting)[2]


def test_the_report_says_prominently_that_gaze_is_mirrored_and_keeps_names_as_text(command, tmp_path):
    scene = gazebeam.simulate({"duration_s": 50, "noise": {"azimuths_deg": [180]}, "snr_db": 10})
    simulate_into(tmp_path, scene.settings)
    soundfile.write("<b>.wav", scene.mixture[:, [2, 3, 0, 1]], 16_000)
    status, _, message = command(
        "enhance", "<b>.wav", "-o", "out.wav", "--gaze", "gaze.csv", "--report", "r.html", "--method", "mvdr-gaze"
    )
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert (status, "MIRROR" in message, 'role="alert">THE TALKERS' in page) == (0, True, True)
    assert (page.count("<audio"), page.count("<img"), "<b>" in page) == (2, 3, False)


@pytest.mark.parametrize(("samples", "method"), [(20, "attend"), (9000, "wiener-ste"), (9000, "mvdr-ml")])
def test_a_report_of_very_little_audio(command, tmp_path, samples, method):
    soundfile.write("in.wav", short_scene().mixture[:samples], 16_000)
    assert (
        command("enhance", "in.wav", "-o", "out.wav", "--report", "r.html", "--trace", "t.csv", "--method", method)[0]
        == 0
    )
    assert "<audio" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_batch_goes_on_past_a_bad_row_and_says_so(command, scene, tmp_path):
    (tmp_path / "list.csv").write_text(
        "Audio;Gaze;Gaze offset;Settings;Output;Notes\nmixture.wav;gaze.csv;0,25;wiener=true;a.wav;x\n"
        "=missing.wav;;;;;\ntarget.wav;;;;;\nmixture.wav;gaze.csv;;;sub/b.flac;\nmixture.wav;;;;../escaped.wav;\n"
    )
    status, _, message = command(
        "batch", "list.csv", "-o", "done", "--method", "bayes-gaze-prior", "--trace", "--jobs", 1
    )
    assert (status, "3 of 5 recordings failed" in message) == (2, True)
    with (tmp_path / "done/batch.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["status"] for row in rows] == ["done", "failed", "failed", "done", "failed"]
    assert (rows[1]["audio"], "2 channels" in rows[2]["message"], (tmp_path / "done/sub/b.csv").exists()) == (
        "'=missing.wav",
        True,
        True,
    )
    command(
        *ENHANCE, "--gaze", "gaze.csv", "--gaze-offset", 0.25, "--method", "bayes-gaze-prior", "--set", "wiener=true"
    )
    np.testing.assert_array_equal(soundfile.read("done/a.wav", dtype="float32")[0], out())


@pytest.mark.parametrize(
    ("manifest", "folder", "message"),
    [
        ("audio,gaze_ofset\nmixture.wav,1", "done", "Did you mean 'gaze_offset'"),
        ("audio\nmixture.wav\nmixture.wav", "done", "also another output"),
        ("audio\nmixture.wav", ".", "also an input"),
    ],
)
def test_a_manifest_that_would_lose_something_is_refused_whole(command, scene, tmp_path, manifest, folder, message):
    (tmp_path / "list.csv").write_text(manifest)
    assert message in command("batch", "list.csv", "-o", folder)[2]
    assert not (tmp_path / "done").exists()


def test_inspect_describes_audio_gaze_and_streams(command, scene, tmp_path):
    soundfile.write("lrlr.wav", short_scene().mixture[:, [0, 2, 1, 3]], 16_000)
    audio = json.loads(command("inspect", "lrlr.wav", "--json")[1])
    assert (audio["duration_s"], audio["pairing"]) == (5, "channels [1, 3] on one ear, [2, 4] on the other")
    assert "left-front,right-front,left-rear,right-rear" in audio["problems"][0]
    exports.glasses_2(tmp_path / "tracker", scene.gaze)
    gaze = json.loads(command("inspect", "tracker", "--json")[1])
    assert (gaze["format"], gaze["rate_hz"], gaze["head_yaw"]) == ("Tobii Pro Glasses 2", 50, True)
    assert gaze["lost_share"] == pytest.approx(np.isnan(scene.gaze.azimuth_deg).mean(), abs=1e-3)
    assert "'eyes'" in command("inspect", exports.xdf(tmp_path, scene.gaze))[1]
