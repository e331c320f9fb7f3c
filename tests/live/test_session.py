import json
import os
import re
import shutil
import signal
import socket
import struct
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import rig
import soundfile
from rig import lsl_outlet, rows
from support import estoi_gain, short_scene

import gazebeam
from gazebeam.metrics.alignment import find_delay
from gazebeam.scenes.files import simulate_into

needs_jack = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("jackd"), reason="needs JACK on Linux: install jackd2 and libportaudio2"
)
udp_client = pytest.importorskip("pythonosc.udp_client", reason="the live extra is not installed")
rig.confine_lsl()
FAILS_AT_45 = """
import gazebeam


class Fails:
    def __init__(self, setup, settings):
        self.bank = gazebeam.Filterbank.root_hann(setup.rate, 0.032)

    def process(self, frames):
        assert 45 not in frames.gaze_deg
        return gazebeam.Estimate(frames.spectra[:, ::2])
"""


@cache
def sided():
    """The rival is nearer to the front, so without gaze the wrong voice wins."""
    keys = {"duration_s": 8, "talkers": [{"azimuth_deg": 45}], "rivals": [{"azimuth_deg": -15}], "snr_db": 10}
    return gazebeam.simulate(keys | {"noise": {"azimuths_deg": [120, -120]}})


def last_gaze(folder):
    lines = (folder / "gaze.csv").read_text().split("\n")[1:-1] if (folder / "gaze.csv").exists() else []
    return lines[-1].split(",")[1] if lines else None


@contextmanager
def playing(tmp_path, *options, **how):
    """A session without hardware, once its sound runs."""
    soundfile.write(tmp_path / "played.wav", short_scene().mixture, 16_000)
    with rig.live(
        "--device",
        "none",
        "--play",
        tmp_path / "played.wav",
        "--loop",
        "--no-checks",
        "--block",
        128,
        "--record",
        tmp_path / "take",
        *options,
        **how,
    ) as session:
        rig.wait_for(lambda: last_gaze(tmp_path / "take") is not None or session.poll() is not None)
        yield session


@needs_jack
@pytest.mark.parametrize("source", ["lsl", "osc"])
def test_a_scene_through_jack_is_enhanced_as_it_is_from_files(command, tmp_path, source):
    scene, name, port = sided(), uuid.uuid4().hex, rig.free_port()
    if source == "lsl":
        send, options = lsl_outlet(name), ("--gaze-lsl", f"stream={name},side=x,ahead=z,positive=right")
    else:
        sender = udp_client.SimpleUDPClient("127.0.0.1", port)
        send, options = lambda deg: sender.send_message("/gaze", float(deg)), ("--osc-port", port)
    options += ("--device", "system", "--block", 128, "--record", take := tmp_path / "take")
    with rig.jack_server() as (_, client, environment), rig.live(*options, env=environment) as session:
        patch = rig.Patch(client, np.pad(scene.mixture, ((0, 1280), (0, 0))), session, playing=False)
        rig.wait_for(lambda: send(45) or last_gaze(take) == "45")
        patch.playing = True
        while patch.position < len(scene.mixture) + 1280 and session.poll() is None:
            send(scene.gaze.azimuth_deg[min(patch.position // 320, len(scene.gaze.time_s) - 1)])
            time.sleep(0.01)
        session.send_signal(signal.SIGINT)
        figures = json.loads(session.communicate()[0])
    assert (session.returncode, figures["faults"], figures["delay_ms"]) == (0, 0, 4)
    assert figures["devices"] == ["system, JACK Audio Connection Kit"]
    # When each angle arrives depends on the machine's load, so the files get the gaze as the engine saw it.
    start_s = np.flatnonzero(soundfile.read(take / "input.wav")[0][:, 0])[0] / 16_000
    seen = gazebeam.read_gaze(take / "gaze.csv").corrected(offset_s=-start_s)
    angles = seen.azimuth_deg[(seen.time_s > 0.5) & np.isfinite(seen.azimuth_deg)]
    assert np.nanmin(np.abs(angles[:, None] - [45, *scene.gaze.azimuth_deg]), axis=1).max() < 0.01
    from_files, unsteered = (
        estoi_gain(scene, gazebeam.enhance(scene.mixture, 16_000, gaze=gaze)) for gaze in (seen, None)
    )
    heard = estoi_gain(scene, patch.captured[find_delay(scene.target, patch.captured, 16_000) :][: len(scene.target)])
    assert heard == pytest.approx(from_files, abs=0.03)
    assert heard > unsteered + 0.1
    assert "matches" in command("replay", "take")[1]


@needs_jack
def test_a_vanished_device_ends_the_session_with_a_message():
    with (
        rig.jack_server() as (server, client, environment),
        rig.live("--device", "system", "--block", 128, "--method", "bypass", env=environment) as session,
    ):
        patch = rig.Patch(client, np.zeros((16_000, 4), np.float32), session)
        rig.wait_for(lambda: patch.position > 8000)
        client.deactivate()
        server.terminate()
        message = session.communicate(timeout=60)[1]
    assert (session.returncode, "connected" in message, "Traceback" in message) == (2, True, False)


def test_replayed_files_give_what_enhance_gives_and_the_record_is_self_contained(command, tmp_path):
    scene = short_scene()
    simulate_into(tmp_path, scene.settings)
    options = (
        "--play",
        "mixture.wav",
        "--gaze",
        "gaze.csv",
        "--noise",
        "noise.wav",
        "--method",
        "bayes-gaze-prior:wiener=true",
    )
    with rig.live("--device", "none", *options, "--duration-s", 2.5, "--record", "take", cwd=tmp_path) as session:
        assert json.loads(session.communicate()[0])["duration_s"] >= 2.5
    expected = gazebeam.enhance(
        scene.mixture,
        16_000,
        gaze=scene.gaze,
        noise=scene.unwanted["noise"],
        method="bayes-gaze-prior",
        settings={"wiener": True},
    )
    heard = soundfile.read("take/output.wav")[0][255:]
    assert np.std(heard[9000:39_000] - expected[9000:39_000]) < 0.05 * expected[9000:39_000].std()
    (tmp_path / "noise.wav").unlink()
    assert "matches" in command("replay", (tmp_path / "take").rename("moved"), "-o", "again.wav")[1]
    assert "not empty" in command("live", "--device", "none", "--play", "mixture.wav", "--record", "moved")[2]


def test_osc_switches_marks_and_survives_rubbish_a_flood_and_a_kill(command, tmp_path):
    port, take = rig.free_port(), tmp_path / "take"
    sender = udp_client.SimpleUDPClient("127.0.0.1", port)
    with (
        playing(tmp_path, "--osc-port", port, "--method", "wiener-coh", "--method", "wiener-ste") as session,
        socket.socket(type=socket.SOCK_DGRAM) as raw,
    ):
        endless = b"#bundle\0" + bytes(8) + struct.pack(">i", -4)
        for packet in (
            b"",
            b"\xff" * 99,
            endless,
            b"/gaze\0\0\0,f\0\0",
            *np.random.default_rng(0).integers(256, size=(20, 40), dtype="u1"),
        ):
            raw.sendto(bytes(packet), ("127.0.0.1", port))
        for address, value in (
            ("/gaze", "left"),
            ("/gaze", [1.0, 2.0]),
            ("/gaze", np.nan),
            ("/gaze", 1e30),
            ("/condition", 7),
            ("/marker", "=trial 1"),
            ("/condition", "wiener-ste"),
        ):
            sender.send_message(address, value)
        rig.wait_for(lambda: "condition,2" in (take / "events.csv").read_text())
        for _ in range(20_000):
            sender.send_message("/gaze", 5.0)
        rig.wait_for(lambda: sender.send_message("/gaze", 5.0) or last_gaze(take) == "5")
        rig.wait_for(lambda: sender.send_message("/gaze", -20.0) or last_gaze(take) == "-20")
        rig.wait_for(lambda: last_gaze(take) == "")  # the sender fell silent
        rig.wait_for(lambda: sender.send_message("/bypass", 1) or "condition,0" in (take / "events.csv").read_text())
        session.kill()
        session.communicate()  # returns once the audio process has ended too
    events = [(row["event"], row["value"]) for row in rows(take / "events.csv")]
    assert {("refused", "/gaze"), ("refused", "/condition")} <= set(events)
    events = list(dict.fromkeys(event for event in events if event[0] in ("condition", "marker")))
    assert events == [("condition", "1"), ("marker", "'=trial 1"), ("condition", "2"), ("condition", "0")]
    assert {row["azimuth_deg"] for row in rows(take / "gaze.csv")} == {"", "5", "-20"}
    assert "matches" in command("replay", take)[1]


def test_a_test_program_gets_answers_and_doubts_are_shown_and_recorded(command, tmp_path):
    port, take = rig.free_port(), tmp_path / "take"
    (tmp_path / "stimuli").mkdir()
    soundfile.write("stimuli/dead.wav", short_scene().mixture * [1, 0, 1, 1], 16_000)
    (tmp_path / "mine.py").write_text(FAILS_AT_45)
    options = ("--method", "bypass", "--method", "mine.Fails", "--method-file", "mine.py", "--limit-dbfs", -30)
    options += ("--stimuli", "stimuli", "--osc-port", port, "--record", take, "--block", 256)
    with rig.live("--device", "none", *options) as session:
        rig.wait_for(lambda: last_gaze(take) is not None or session.poll() is not None)
        program, bystander = rig.Program(port), rig.Program(port)
        assert bystander.ask("/status")[3:5] == (1, 16_000)
        assert program.ask("/condition", 7)[0] == "/error"
        assert "Did you mean '/reset'" in program.ask("/rest")[2]
        assert program.ask("/subscribe")[0] == "/reply"

        def seen(address, fits=lambda values: True, then=lambda: None):
            return program.take(lambda message: message[0] == address and fits(message[2:]), then)

        seen("/state/gaze", lambda angles: angles[0] == 45, then=lambda: program.send(("/gaze", 45.0)))
        assert "mine.py, line" in seen("/warning")[2]
        rig.wait_for(lambda: ",restart," in (take / "events.csv").read_text())
        switched = program.ask("/condition", "bypass")
        for _ in range(5):  # until the checks have heard enough
            _, _, start, end = program.ask("/play", "dead.wav", 75)
            assert seen("/ended") == ("/ended", "dead.wav", end)
            if "left-rear" in (take / "events.csv").read_text():
                break
        seen("/state/limiter", lambda values: values[0] > 3)
        seen("/state/input", lambda levels: levels[0] > 70 and levels[1] < 0)
        seen("/warning", lambda values: "left-rear" in values[0])
        assert program.ask("/quit")[0] == "/reply"
        printed, messages = session.communicate()
    assert not list(bystander.client.get_messages(0.001))
    figures, events = json.loads(printed), {(row["event"], int(row["sample"])) for row in rows(take / "events.csv")}
    assert {("condition", switched[2]), ("play", start), ("ended", end)} <= events
    assert {"fault", "refused", "warning", "limiter"} <= {kind for kind, _ in events}
    assert (session.returncode, figures["limiter_most_db"] > 3, figures["faults"] > 0) == (0, True, True)
    assert all(warning in messages for warning in figures["warnings"])
    assert "The limiter lowered" in figures["warnings"][-1]
    assert "matches" in command("replay", take, "--method-file", "mine.py")[1]


def test_a_device_that_cannot_be_opened_leaves_nothing_in_the_way_of_a_retry(tmp_path):
    no_jack = os.environ | {"JACK_DEFAULT_SERVER": uuid.uuid4().hex, "JACK_NO_START_SERVER": "1"}
    options = ("--device", uuid.uuid4().hex, "--method", "bypass", "--record", tmp_path / "take")
    with rig.live(*options, env=no_jack) as session:
        message = session.communicate()[1]
    assert (session.returncode, "Cannot open" in message or "PortAudio library" in message) == (2, True)
    assert not (tmp_path / "take").exists()


def test_a_played_file_passes_the_gate_before_the_start(command):
    soundfile.write("swapped.wav", short_scene().mixture[:, [0, 2, 1, 3]], 16_000)
    status, _, message = command("live", "--device", "none", "--play", "swapped.wav", "--method", "bypass")
    assert (status, "--mics left-front,right-front,left-rear,right-rear" in message) == (2, True)


def test_a_method_cannot_learn_the_noise_from_the_silence_between_stimuli(command):
    options = ("--stimuli", ".", "--osc-port", rig.free_port(), "--method", "mvdr-gaze")
    status, _, message = command("live", "--device", "none", *options)
    assert (status, "--noise" in message) == (2, True)


def test_a_method_file_without_a_method_is_refused(command, tmp_path):
    (tmp_path / "mine.py").write_text(FAILS_AT_45)
    soundfile.write("in.wav", short_scene().mixture, 16_000)
    status, _, message = command("live", "--device", "none", "--play", "in.wav", "--method-file", "mine.py")
    assert (status, "--method mine." in message) == (2, True)


def test_the_example_measures_thresholds_through_a_real_session(command, tmp_path):
    (tmp_path / "sentences").mkdir()
    for number in range(4):
        soundfile.write(f"sentences/{number}.wav", short_scene().voices[17_000:33_000].sum(axis=1), 16_000)
    example = Path(__file__).parents[2] / "examples" / "srt.py"
    options = ["run", "--simulated", "--trials", "2", "--method", "mvdr-gaze", "--sentences", "sentences"]
    printed = subprocess.run([sys.executable, example, *options], capture_output=True, text=True, check=True).stdout
    assert re.findall(r"(\S+): SRT -?\d", printed) == ["bypass", "mvdr-gaze"]
    trials, events = rows(tmp_path / "run/trials.csv"), rows(tmp_path / "run/take/events.csv")
    for trial in trials:
        together = {row["event"]: row["name"] for row in events if row["sample"] == trial["sample"]}
        assert (together["condition"], "reset" in together) == (trial["condition"], True)
        assert f"snr_db={float(trial['snr_db']):g} " in together["play"]
    for condition in ("bypass", "mvdr-gaze"):
        first, second = (trial for trial in trials if trial["condition"] == condition)
        assert (float(second["snr_db"]) < float(first["snr_db"])) == (int(first["words_right"]) >= 3)
    assert "matches" in command("replay", "run/take")[1]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals of this kind")
def test_keys_work_in_a_terminal_that_shows_the_session(tmp_path):
    ours, theirs = os.openpty()
    terminal = {"stdin": theirs, "stderr": theirs, "env": os.environ | {"TERM": "xterm"}}
    with playing(tmp_path, "--gaze-keys", "--method", "bypass", **terminal) as session:
        screen = b""
        while b"dropouts" not in screen:
            screen += os.read(ours, 2**16)
        os.write(ours, b"bm\x1b[C")
        rig.wait_for(lambda: os.read(ours, 2**16) and "marker" in (tmp_path / "take/events.csv").read_text())
        rig.wait_for(lambda: os.read(ours, 2**16) and last_gaze(tmp_path / "take") == "-15")
        os.write(ours, b"q")
        assert session.wait(60) == 0
    assert all(word in screen for word in (b"Gaze", b"Beam", b"dB SPL", b"Limiter", b"Delay", b"Load"))
    assert "condition,0,bypass" in (tmp_path / "take/events.csv").read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux, to limit another process's files")
def test_a_full_disk_stops_cleanly_and_keeps_what_was_recorded(command, tmp_path):
    import resource

    with playing(tmp_path, "--method", "bypass") as session:
        rig.wait_for(lambda: (tmp_path / "take/output.wav").stat().st_size > 10_000)
        resource.prlimit(
            session.pid, resource.RLIMIT_FSIZE, ((tmp_path / "take/input.wav").stat().st_size + 100_001,) * 2
        )
        message = session.communicate(timeout=60)[1]
    assert (session.returncode, "has room" in message, "Traceback" in message) == (2, True, False)
    assert "matches" in command("replay", "take")[1]
