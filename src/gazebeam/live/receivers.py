"""Gaze and control from the network. Each receiver is a thread of the first process."""

import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from gazebeam.errors import InputError, needing_extra, suggest
from gazebeam.gaze.layout import Layout, channel_of
from gazebeam.live.controls import Controls
from gazebeam.live.exchange import GAZE, YAW, Exchange
from gazebeam.types import Real

_WAIT_S = 0.2
_FIND_S = 5.0
_SILENT_S = 1.5  # after this, an LSL stream is sought anew
_MOST_A_SECOND = 5000  # OSC packets; the system drops the rest, and the display and the disk keep their share of time
_OSC_ANGLES = Layout(azimuth="1", unit=1, positive="left", yaw="1", yaw_unit=1, yaw_positive="left")
_BUNDLE, _BUNDLE_HEAD = b"#bundle\0", 16


class Receiver(threading.Thread):
    def __init__(self, exchange: Exchange) -> None:
        super().__init__(daemon=True)
        self._exchange, self.stopped = exchange, threading.Event()
        self.malformed = 0
        self.error: InputError | None = None

    def _deliver(self, which: int, layout: Layout, column: Callable[[str], Real]) -> None:
        with np.errstate(all="ignore"):
            self._exchange.put(which, (layout.gaze_deg if which == GAZE else layout.yaw_deg)(column)[-1])


class LslReceiver(Receiver):
    """The newest sample of a stream. If its sender restarts, the stream is found again by its name."""

    def __init__(self, exchange: Exchange, name: str, layout: Layout, angles: Sequence[int]) -> None:
        super().__init__(exchange)
        with needing_extra("live", "Lab Streaming Layer"):
            import pylsl
        self._pylsl, self._stream, self._layout, self._angles = pylsl, name, layout, angles
        self._found = pylsl.ContinuousResolver(forget_after=2 * _SILENT_S)
        deadline = time.monotonic() + _FIND_S
        while not (connection := self._connect()):
            if time.monotonic() > deadline:
                names = [stream.name() for stream in self._found.results()]
                raise InputError(
                    f"No LSL stream '{name}' was found. {suggest(name, names) if names else 'Start its sender.'}"
                )
            time.sleep(_WAIT_S)
        self._connection: tuple[Any, list[str]] | None = connection

    def _connect(self) -> tuple[Any, list[str]] | None:
        named = [stream for stream in self._found.results() if stream.name() == self._stream]
        for stream in sorted(named, key=lambda stream: -stream.created_at()):
            try:
                inlet = self._pylsl.StreamInlet(stream, max_buflen=1, recover=False)
                info = inlet.info(_SILENT_S)
                inlet.open_stream(_SILENT_S)
            except RuntimeError:  # pylsl's time-outs and losses
                continue
            if info.channel_format() == self._pylsl.cf_string:
                raise InputError(f"The LSL stream '{self._stream}' holds text, not numbers.")
            labels, channel = [], info.desc().child("channels").child("channel")
            for _ in range(info.channel_count()):
                labels.append(channel.child_value("label"))
                channel = channel.next_sibling()
            self._take([[np.nan] * len(labels)], labels)  # fails now if a channel is missing
            return inlet, labels
        return None

    def _take(self, samples: Any, labels: list[str]) -> None:
        values = np.array(samples[-1:], float)
        for which in self._angles:
            self._deliver(
                which,
                self._layout,
                lambda name: values[:, channel_of(name, labels, f"The LSL stream '{self._stream}'")],
            )

    def run(self) -> None:
        try:
            while not self.stopped.is_set():
                if self._connection:
                    self._listen(*self._connection)
                self._connection = None if self.stopped.wait(_WAIT_S) else self._connect()
        except InputError as error:
            self.error = error

    def _listen(self, inlet: Any, labels: list[str]) -> None:
        heard = time.monotonic()
        while not self.stopped.is_set() and time.monotonic() - heard < _SILENT_S:
            try:
                first, _ = inlet.pull_sample(_WAIT_S)
                rest, _ = inlet.pull_chunk()
            except RuntimeError:
                return
            if first is not None:
                self._take([first, *rest], labels)
                heard = time.monotonic()


class OscReceiver(Receiver):
    """/condition, /bypass and /marker, and /gaze and /head_yaw if it is the source of gaze."""

    def __init__(self, exchange: Exchange, address: tuple[str, int], layout: Layout | None, controls: Controls) -> None:
        super().__init__(exchange)
        with needing_extra("live", "OSC"):
            from pythonosc.osc_message import OscMessage
        self._parse, self._controls = OscMessage, controls
        self._routes: dict[str, list[tuple[int, Layout]]] = {}
        if layout is not None:
            gaze_at = layout.stream or "/gaze"
            yaw_at = layout.yaw_stream or (gaze_at if layout.yaw_columns else "/head_yaw")
            self._routes = {gaze_at: [], yaw_at: []}
            self._routes[gaze_at].append((GAZE, layout if layout.gaze_columns else _OSC_ANGLES))
            self._routes[yaw_at].append((YAW, layout if layout.yaw_columns else _OSC_ANGLES))
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.bind(address)
        except OSError as error:
            self._socket.close()
            raise InputError(
                f"Cannot listen for OSC at {address[0]}:{address[1]}: {error.strerror}. Choose another."
            ) from None
        self._socket.settimeout(_WAIT_S)

    def run(self) -> None:
        with self._socket:
            due = time.monotonic()
            while not self.stopped.is_set():
                try:
                    packet = self._socket.recv(2**16)
                except OSError:
                    continue
                try:
                    for message in map(self._parse, _messages(packet)):
                        self._obey(message.address, message.params)
                except Exception:  # python-osc raises whatever its parsing runs into
                    self.malformed += 1
                now = time.monotonic()
                if (due := max(due, now - _WAIT_S) + 1 / _MOST_A_SECOND) > now:
                    time.sleep(due - now)

    def _obey(self, address: str, values: list[Any]) -> None:
        if address in self._routes:
            numbers, labels = np.array(values, float).reshape(1, len(values)), [""] * len(values)
            for which, layout in self._routes[address]:
                if layout is _OSC_ANGLES and len(values) != 1:
                    raise ValueError("A vector's axes must be named in a layout.")
                self._deliver(which, layout, lambda name: numbers[:, channel_of(name, labels, address)])
        elif address == "/condition":
            self._controls.choose(*values)
        elif address == "/bypass":
            self._controls.bypass(bool(float(*values)))
        elif address == "/marker":
            self._controls.mark(" ".join(map(str, values)))
        else:
            raise ValueError(address)


def _messages(packet: bytes) -> Iterator[bytes]:
    """Those of a bundle too, whatever its time tag. python-osc's own parser never ends on a negative size."""
    if not packet.startswith(_BUNDLE):
        yield packet
        return
    at = _BUNDLE_HEAD
    while at < len(packet):
        size = int.from_bytes(packet[at : at + 4])
        yield from _messages(packet[at + 4 : at + 4 + size])
        at += 4 + size
