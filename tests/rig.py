"""A live session with real parts on this machine: a JACK server without hardware, and senders on loopback."""

import csv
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


def lsl_outlet(name, source=None):
    """A function that sends a gaze vector. The stream lasts as long as the function."""
    import pylsl

    info = pylsl.StreamInfo(name, "Gaze", 3, 100, "float32", source or uuid.uuid4().hex)
    info.set_channel_labels(["x", "y", "z"])
    outlet = pylsl.StreamOutlet(info)
    return lambda deg: outlet.push_sample([-np.sin(np.radians(deg)), 0, np.cos(np.radians(deg))])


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


class Program:
    """A test program's end of OSC. It waits for what it needs, however long that takes."""

    def __init__(self, port):
        from pythonosc.udp_client import SimpleUDPClient

        self.client, self.unread = SimpleUDPClient("127.0.0.1", port), []

    def send(self, *commands):
        from pythonosc.osc_bundle_builder import OscBundleBuilder
        from pythonosc.osc_message_builder import build_msg

        bundle = OscBundleBuilder(0)
        for address, *values in commands:
            bundle.add_content(build_msg(address, values))
        self.client.send(bundle.build())

    def take(self, fits, meanwhile=lambda: None):
        """The first message, as its address and values, that fits."""

        def found():
            meanwhile()
            self.unread += [(one.address, *one.params) for one in self.client.get_messages(0.001)]
            return next(filter(fits, self.unread), None)

        self.unread.remove(message := wait_for(found))
        return message

    def ask(self, *command):
        self.send(command)
        return self.take(lambda message: message[0] in ("/reply", "/error") and message[1] == command[0])


class Bench:
    """A session's parts in this process, stepped block by block, so that nothing depends on a clock."""

    SENDER = ("127.0.0.1", 1)  # only a label: nothing is sent

    def __init__(self, folder, channels=4, **options):
        from gazebeam.live import callback, chain, conditions, exchange, journal, monitor, record, settings, tap, worker

        self.settings = given = settings.LiveSettings.parse({"methods": ["bypass"], "block": 160} | options, "test")
        choices = [conditions.Choice.parse(label, given.method_file) for label in given.methods]
        self.chain = chain.Chain(given, channels, choices)
        self.exchange = exchange.Exchange(1000, given.block, channels, len(self.chain.array.ears))
        self.desk = worker.Desk(given, self.chain, self.exchange, callback.Replayed())
        self.journal = journal.Journal()
        self.journal.names = self.chain.conditions.names
        self.monitor = monitor.Monitor(self.chain, self.journal)
        self.tap = tap.Tap(self.exchange, self.journal, self.monitor)
        self.folder, self.answers = folder, []
        folder.mkdir()
        self.tap.recorder = record.Recorder(folder, self.chain, given)

    def send(self, *commands):
        from gazebeam.live.messages import Command, Request

        self.desk.obey(Request(tuple(Command(name, tuple(values)) for name, *values in commands), self.SENDER))

    def run(self, audio):
        """The output for this input, or for so many seconds of silence."""
        if np.isscalar(audio):
            audio = np.zeros((round(audio * self.settings.rate), self.chain.channels))
        blocks = audio.astype(np.float32).reshape(-1, self.settings.block, audio.shape[1])
        out = np.concatenate([self.desk.callback(block, False) for block in blocks])
        assert self.desk.callback.error is None
        report = self.desk.report()
        self.answers += [(answer.name, *answer.values) for answer in report.answers]
        self.tap.note(report)
        self.tap.drain(report.blocks)
        self.tap.recorder.close()
        return out

    def events(self, kind):
        return [row for row in rows(self.folder / "events.csv") if row["event"] == kind]

    def replays_exactly(self):
        from gazebeam.live.replay import replay

        return replay(self.folder, method_files=self.settings.method_file).difference_db == -np.inf


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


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
