import csv
import json
import os
import pty
import resource
import shutil
import signal
import socket
import struct
import time
import uuid
from contextlib import contextmanager
from functools import cache

import numpy as np
import pytest
import rig
import soundfile
from support import estoi_gain, short_scene

import gazebeam
from gazebeam.metrics.files import find_delay
from gazebeam.scenes.files import write_scene

needs_jack = pytest.mark.skipif(not shutil.which("jackd"), reason="JACK is absent: install jackd2 and libportaudio2")
udp_client = pytest.importorskip("pythonosc.udp_client", reason="the live extra is not installed")
rig.confine_lsl()


@cache
def sided():
    """The rival is nearer to the front, so without gaze the wrong voice wins."""
    keys = {"duration_s": 8, "talkers": [{"azimuth_deg": 45}], "rivals": [{"azimuth_deg": -15}], "snr_db": 10}
    return gazebeam.simulate(keys | {"noise": {"azimuths_deg": [120, -120]}})


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def last_gaze(folder):
    lines = (folder / "gaze.csv").read_text().split("\n")[1:-1] if (folder / "gaze.csv").exists() else []
    return lines[-1].split(",")[1] if lines else None


def lsl_outlet(name):
    import pylsl

    info = pylsl.StreamInfo(name, "Gaze", 3, 100, "float32", uuid.uuid4().hex)
    info.set_channel_labels(["x", "y", "z"])
    outlet = pylsl.StreamOutlet(info)
    return lambda deg: outlet.push_sample([-np.sin(np.radians(deg)), 0, np.cos(np.radians(deg))])


@contextmanager
def playing(tmp_path, *options, **how):
    """A session without hardware, once its sound runs."""
    soundfile.write(tmp_path / "long.wav", np.tile(short_scene().mixture, (40, 1)), 16_000)
    with rig.live(
        "--device",
        "none",
        "--play",
        tmp_path / "long.wav",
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
        rig.live("--device", "system", "--block", 128, env=environment) as session,
    ):
        patch = rig.Patch(client, np.zeros((16_000, 4), np.float32), session)
        rig.wait_for(lambda: patch.position > 8000)
        client.deactivate()
        server.terminate()
        message = session.communicate(timeout=60)[1]
    assert (session.returncode, "connected" in message, "Traceback" in message) == (2, True, False)


def test_replayed_files_give_what_enhance_gives_and_the_record_is_self_contained(command, tmp_path):
    write_scene(tmp_path, scene := short_scene())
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
        playing(tmp_path, "--osc-port", port, "--method", "attend", "--method", "wiener-ste") as session,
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
        rig.wait_for(lambda: "wiener-ste" in (take / "events.csv").read_text())
        for _ in range(20_000):
            sender.send_message("/gaze", 5.0)
        rig.wait_for(lambda: sender.send_message("/gaze", -20.0) or last_gaze(take) == "-20")
        rig.wait_for(lambda: last_gaze(take) == "")  # the sender fell silent
        rig.wait_for(lambda: sender.send_message("/bypass", 1) or "bypass" in (take / "events.csv").read_text())
        session.kill()
        session.communicate()  # returns once the audio process has ended too
    events = [(row["event"], row["value"]) for row in rows(take / "events.csv")]
    assert events == [("condition", "1"), ("marker", "'=trial 1"), ("condition", "2"), ("condition", "0")]
    assert {row["azimuth_deg"] for row in rows(take / "gaze.csv")} == {"", "5", "-20"}
    assert "matches" in command("replay", take)[1]


def test_lsl_gaze_comes_back_after_its_sender_restarts(tmp_path):
    name, take = uuid.uuid4().hex, tmp_path / "take"
    senders = [lsl_outlet(name)]
    with playing(tmp_path, "--gaze-lsl", f"stream={name},side=1,ahead=3,positive=right") as session:
        rig.wait_for(lambda: senders[0](10) or last_gaze(take) == "10")
        senders.clear()
        rig.wait_for(lambda: last_gaze(take) == "")
        senders.append(lsl_outlet(name))
        rig.wait_for(lambda: senders[0](-25) or last_gaze(take) == "-25")
        assert session.poll() is None


def test_keys_work_in_a_terminal_that_shows_the_session(tmp_path):
    ours, theirs = pty.openpty()
    with playing(tmp_path, stdin=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as session:
        screen = b""
        while b"dropouts" not in screen:
            screen += os.read(ours, 2**16)
        os.write(ours, b"bm")
        rig.wait_for(lambda: os.read(ours, 2**16) and "bypass" in (tmp_path / "take/events.csv").read_text())
        os.write(ours, b"q")
        assert session.wait(60) == 0
    assert all(word in screen for word in (b"Gaze", b"Beam", b"dBFS", b"Delay", b"Load"))
    assert "marker" in (tmp_path / "take/events.csv").read_text()


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux, to limit another process's files")
def test_a_full_disk_stops_cleanly_and_keeps_what_was_recorded(command, tmp_path):
    with playing(tmp_path) as session:
        rig.wait_for(lambda: (tmp_path / "take/output.wav").stat().st_size > 10_000)
        resource.prlimit(
            session.pid, resource.RLIMIT_FSIZE, ((tmp_path / "take/input.wav").stat().st_size + 100_001,) * 2
        )
        message = session.communicate(timeout=60)[1]
    assert (session.returncode, "has room" in message, "Traceback" in message) == (2, True, False)
    assert "matches" in command("replay", "take")[1]
