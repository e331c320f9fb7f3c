"""A live session with real parts on this machine: a JACK server without hardware, and senders on loopback."""

import os
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import numpy as np

LOOPBACK_ONLY = (
    "[ports]\nIPv6 = disable\n[multicast]\nResolveScope = machine\nListenAddress = 127.0.0.1\n"
    "MachineAddresses = {127.0.0.1}\n[lab]\nKnownPeers = {127.0.0.1}\n[log]\nlevel = -2\n"
)


def confine_lsl():
    """Must come before pylsl is first used. Child processes inherit it."""
    if "LSLAPICFG" not in os.environ:
        (path := Path(tempfile.mkdtemp(), "lsl_api.cfg")).write_text(LOOPBACK_ONLY)
        os.environ["LSLAPICFG"] = str(path)


def free_port():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, timeout_s=180):
    deadline = time.monotonic() + timeout_s
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


@contextmanager
def jack_server(rate=16_000, period=128):
    """Yields the server's process, a client of it, and the environment in which a command finds it.

    In synchronous mode the server waits for a late client, so a busy machine delays the sound but loses none.
    """
    import jack

    name = f"gazebeam-{uuid.uuid4().hex[:8]}"
    environment = os.environ | {
        "JACK_DEFAULT_SERVER": name,
        "JACK_NO_START_SERVER": "1",
        "JACK_NO_AUDIO_RESERVATION": "1",
    }
    driver = ["-d", "dummy", "-r", str(rate), "-p", str(period), "-C", "6", "-P", "2"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    server = subprocess.Popen(
        ["jackd", "-n", name, "--no-realtime", "--sync", "-t", "2000", *driver], env=environment, **quiet
    )
    jack.set_error_function(lambda message: None)

    def connect():
        try:
            return jack.Client("rig", servername=name, no_start_server=True)
        except jack.JackOpenError:
            return None

    try:
        client = wait_for(connect, 20)
        yield server, client, environment
        client.deactivate()
        client.close()
    finally:
        server.terminate()
        server.wait()


@contextmanager
def live(*options, **how):
    command = [sys.executable, "-m", "gazebeam", "live", *map(str, options)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes | how) as session:
        try:
            yield session
        finally:
            session.kill()


class Patch:
    """Plays into the session's inputs and captures its outputs."""

    def __init__(self, client, audio, session, playing=True):
        self.position, self.playing = 0, False
        self.captured = np.empty((len(audio), 2), np.float32)
        self.captured.fill(0)  # so that the pages exist: fetching a huge one takes longer than a block
        sources = [client.outports.register(f"play{n}") for n in range(audio.shape[1])]
        sinks = [client.inports.register(f"capture{n}") for n in range(2)]

        @client.set_process_callback
        def process(samples):
            span = slice(self.position, self.position + samples)
            running = self.playing and span.stop <= len(audio)
            for channel, port in enumerate(sources):
                port.get_array()[:] = audio[span, channel] if running else 0
            if running:
                self.captured[span] = np.column_stack([port.get_array() for port in sinks])
                self.position += samples

        def started():
            assert session.poll() is None, session.communicate()
            ports = client.get_ports("PortAudio")
            return len(ports) == len(sources) + 2 and all(client.get_all_connections(port) for port in ports)

        client.activate()
        wait_for(started)
        for source, port in zip(sources, client.get_ports("PortAudio", is_input=True), strict=True):
            client.connect(source, port)
        for sink, port in zip(sinks, client.get_ports("PortAudio", is_output=True), strict=True):
            client.connect(port, sink)
        self.playing = playing
