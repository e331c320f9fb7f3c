"""attend, live through JACK in 2 ms blocks, with the display, an OSC sender and recording. Usage: live.py [SECONDS]"""

from common import TESTS  # isort: skip

import csv
import json
import os
import pty
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from pythonosc.udp_client import SimpleUDPClient

import gazebeam
from gazebeam.metrics.alignment import find_delay

sys.path.insert(0, str(TESTS))
import rig

SCENE_S, GAZE_RATE = 20, 100


def hurry(*pids: int) -> None:
    """Real-time priority for the stand-ins of a sound card, if it is granted. When they are late, sound drops out."""
    for thread in (thread for pid in pids for thread in psutil.Process(pid).threads()):
        with suppress(OSError):
            os.sched_setscheduler(thread.id, os.SCHED_FIFO | os.SCHED_RESET_ON_FORK, os.sched_param(10))


def measure(rate: int, duration_s: float, folder: Path) -> dict[str, object]:
    scene, block = gazebeam.simulate({"rate": rate, "duration_s": SCENE_S, "seed": 78}), rate // 500
    audio, port, (screen, terminal) = (
        np.tile(scene.mixture, (int(duration_s // SCENE_S) + 1, 1)),
        rig.free_port(),
        pty.openpty(),
    )
    threading.Thread(target=lambda: [os.read(screen, 2**16) for _ in iter(int, 1)], daemon=True).start()
    options = ("--device", "system", "--rate", rate, "--block", block, "--osc-port", port, "--record", folder)
    sender, memory_mb = SimpleUDPClient("127.0.0.1", port), []
    with rig.jack_server(rate, block) as (server, client, environment):  # noqa: SIM117
        with rig.live(*options, env=environment | {"TERM": "xterm"}, stdin=terminal, stderr=terminal) as session:
            patch, process = rig.Patch(client, audio, session), psutil.Process(session.pid)
            hurry(server.pid, os.getpid())
            while (now_s := patch.position / rate) < duration_s:
                sender.send_message("/gaze", float(scene.gaze.azimuth_deg[int(now_s % SCENE_S * 50)]))
                if now_s > len(memory_mb) * duration_s / 10:
                    memory_mb.append(
                        round(sum(one.memory_info().rss for one in (process, *process.children())) / 2**20)
                    )
                time.sleep(1 / GAZE_RATE)
            os.write(screen, b"q")
            figures = json.loads(session.communicate()[0])
    delay = find_delay(scene.target, patch.captured[: len(scene.target)], rate)
    with (folder / "events.csv").open() as file:
        dropouts_s = [float(row["time_s"]) for row in csv.DictReader(file) if row["event"] == "dropout"]
    return figures | {"input_to_output_ms": 1000 * delay / rate, "memory_mb": memory_mb, "dropouts_s": dropouts_s[:20]}


def gaze_to_beam_ms(rate: int = 16_000) -> list[float]:
    """From a look to the beam's arrival, while two people talk without pause. The OSC hop adds at most one block."""
    delays = []
    for seed in range(8):
        keys = {"duration_s": 6, "lead_in_s": 0, "seed": seed, "snr_db": 5}
        scene = gazebeam.simulate(keys | {"talkers": [{"azimuth_deg": 30}], "rivals": [{"azimuth_deg": -30}]})
        enhancer, block = gazebeam.Enhancer(rate), rate // 500
        for number, audio in enumerate(scene.mixture.reshape(-1, block, 4)):
            enhancer.process(audio, 30.0 if number < 1500 else -30.0)
            if number >= 1500 and abs(enhancer.azimuth_deg + 30) < 10:
                break
        delays.append(2.0 * (number + 1 - 1500))
    return sorted(delays)


def main() -> None:
    duration_s = float(sys.argv[1]) if len(sys.argv) > 1 else 60
    for rate in (16_000, 48_000):
        with TemporaryDirectory() as scratch:
            print(rate, measure(rate, duration_s if rate == 48_000 else min(duration_s, 60), Path(scratch)), flush=True)
    print("gaze to beam, ms:", gaze_to_beam_ms())


if __name__ == "__main__":
    main()
