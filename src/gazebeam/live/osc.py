"""Open Sound Control: gaze and commands come in, and answers and subscribed values go out."""

import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from gazebeam.errors import InputError, needing_extra, suggest
from gazebeam.gaze.layout import Layout
from gazebeam.gaze.streams import check_live, gaze_decoder, yaw_decoder
from gazebeam.live.commands import USAGE
from gazebeam.live.events import Event, Kind, Timed
from gazebeam.live.exchange import GAZE, YAW, Exchange
from gazebeam.live.journal import Journal
from gazebeam.live.messages import Address, Command, Request
from gazebeam.live.settings import LiveSettings, gives_gaze

TOPICS = ("gaze", "beam", "levels")
_SUBSCRIBING = ("/subscribe", "/unsubscribe")
_OUR_OWN = ("/reply", "/error", "/ended", "/warning", "/state/")  # never answered, or two sessions would talk for ever
_WAIT_S = 0.2
_MOST_A_SECOND = 5000  # packets; the system drops the rest, and the display and the disk keep their share of time
_MOST_SUBSCRIBERS = 8
_MOST_REMEMBERED = 20  # different wrong messages that are shown and recorded
_LONGEST_TEXT = 1000
_DEGREES = {
    GAZE: Layout(azimuth="1", unit=1, positive="left"),
    YAW: Layout(yaw="1", yaw_unit=1, yaw_positive="left"),
}
_BUNDLE, _BUNDLE_HEAD = b"#bundle\0", 16


class _Route:
    """An angle that comes to one address: in a layout, or else as one number of degrees."""

    def __init__(self, which: int, address: str, layout: Layout | None) -> None:
        self.which, self.address, self._layout = which, address, layout
        self._count = 0  # of the values for which the decoder was made

    def angle_deg(self, values: Sequence[Any]) -> float:
        if not values or not all(isinstance(value, int | float) for value in values):
            raise InputError("It takes numbers.")
        if not self._layout and len(values) > 1:
            raise InputError("It takes one angle in degrees. Describe any other form with --gaze-osc.")
        if len(values) != self._count:
            decoder = gaze_decoder if self.which == GAZE else yaw_decoder
            self._decode = decoder(self._layout or _DEGREES[self.which], self.address, [""] * len(values))
            self._count = len(values)
        with np.errstate(all="ignore"):
            now_s = time.perf_counter()  # on Windows, the monotonic clock can be too coarse for a gyroscope
            return self._decode(np.array([values], float), np.array([now_s]))


def _routes(settings: LiveSettings) -> list[_Route]:
    """OSC gives each angle that has no other source."""
    layout, lsl = settings.gaze_osc or Layout(), settings.gaze_lsl
    check_live(layout, "OSC")
    routes, gaze_at = [], layout.stream or "/gaze"
    if not (settings.gaze or settings.gaze_keys or (lsl and gives_gaze(lsl))):
        routes.append(_Route(GAZE, gaze_at, layout if layout.gaze_columns else None))
    if not (lsl and lsl.yaw_columns):
        yaw_at = layout.yaw_stream or (gaze_at if layout.yaw_columns and gives_gaze(layout) else "/head_yaw")
        routes.append(_Route(YAW, yaw_at, layout if layout.yaw_columns else None))
    return routes


class OscServer(threading.Thread):
    def __init__(
        self, settings: LiveSettings, exchange: Exchange, journal: Journal, submit: Callable[[Request], None]
    ) -> None:
        super().__init__(daemon=True)
        with needing_extra("live", "OSC"):
            from pythonosc.osc_message import OscMessage
            from pythonosc.osc_message_builder import build_msg
        self._parse, self._build = OscMessage, build_msg
        self._exchange, self._journal, self._submit = exchange, journal, submit
        self._routes = _routes(settings)
        self._reply_port = settings.osc_reply_port
        self._subscribers: dict[Address, set[str]] = {}  # each with its topics, the oldest first
        self._remembered: set[tuple[str, str]] = set()
        self._stopped = threading.Event()
        self.ignored = 0
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.bind((settings.osc_host, settings.osc_port))
        except OSError as error:
            self._socket.close()
            place = f"{settings.osc_host}:{settings.osc_port}"
            raise InputError(f"Cannot listen for OSC at {place}: {error.strerror}. Choose another.") from None
        self._socket.settimeout(_WAIT_S)

    def close(self) -> None:
        self._stopped.set()
        self.join()
        self._socket.close()

    def send(self, to: Address, address: str, values: Sequence[Any]) -> None:
        """From any thread. A receiver that is gone or slow loses the message, and the session goes on."""
        message = self._build(address, [value[:_LONGEST_TEXT] if isinstance(value, str) else value for value in values])
        with suppress(OSError):
            self._socket.sendto(message.dgram, to)

    def publish(self, topic: str | None, address: str, values: Sequence[Any]) -> None:
        """To those who subscribed to the topic, or with None to all subscribers."""
        for subscriber, topics in list(self._subscribers.items()):
            if topic is None or topic in topics:
                self.send(subscriber, address, values)

    def run(self) -> None:
        due = time.monotonic()
        while not self._stopped.is_set():
            try:
                packet, (host, port) = self._socket.recvfrom(2**16)
            except OSError:
                continue
            try:
                commands = [self._read(message) for message in _messages(packet)]
            except Exception:  # python-osc raises whatever its parsing runs into
                self.ignored += 1
            else:
                self._take(commands, (host, self._reply_port or port))
            now = time.monotonic()
            if (due := max(due, now - _WAIT_S) + 1 / _MOST_A_SECOND) > now:
                time.sleep(due - now)

    def _read(self, data: bytes) -> Command:
        message = self._parse(data)
        if message.params and len(data) < self._build(message.address, message.params).size:
            raise ValueError("It is cut short.")  # python-osc would take a missing float for 0
        return Command(message.address, tuple(message.params))

    def _take(self, messages: list[Command], sender: Address) -> None:
        """The messages of one packet. Its commands take effect together, unless any of its messages is wrong."""
        commands, wrong = [], None
        for message in messages:
            try:
                if routes := [route for route in self._routes if route.address == message.name]:
                    for route in routes:
                        self._exchange.put(route.which, route.angle_deg(message.values))
                elif message.name in USAGE:
                    commands.append(message)
                elif message.name in _SUBSCRIBING:
                    self._subscribe(message, sender)
                elif message.name.startswith("/") and not message.name.startswith(_OUR_OWN):
                    known = [*USAGE, *_SUBSCRIBING, *(route.address for route in self._routes)]
                    raise InputError(f"This session does not take it. {suggest(message.name[:_LONGEST_TEXT], known)}")
                else:
                    self.ignored += 1
            except InputError as error:
                self._refuse(message.name, str(error), sender)
                wrong = message.name
        try:
            if commands and wrong:
                raise InputError(f"It came in one bundle with {wrong}, which was wrong.")
            if commands:
                self._submit(Request(tuple(commands), sender))
        except InputError as error:
            for command in commands:
                self._refuse(command.name, str(error), sender)

    def _subscribe(self, message: Command, sender: Address) -> None:
        for topic in (topic for topic in message.values if topic not in TOPICS):
            raise InputError(f"There is no topic {topic!r}. Choose from: {', '.join(TOPICS)}.")
        before, named = self._subscribers.pop(sender, set()), set(message.values or TOPICS)
        if topics := before | named if message.name == "/subscribe" else before - named:
            self._subscribers[sender] = topics
        if len(self._subscribers) > _MOST_SUBSCRIBERS:
            del self._subscribers[next(iter(self._subscribers))]
        self.send(sender, "/reply", (message.name, self._journal.now()))

    def _refuse(self, address: str, reason: str, sender: Address) -> None:
        """A tracker may repeat a wrong message hundreds of times a second, so only the first one is recorded."""
        self.ignored += 1
        self.send(sender, "/error", (address, reason))
        if (address, reason) not in self._remembered and len(self._remembered) < _MOST_REMEMBERED:
            self._remembered.add((address, reason))
            shown = "".join(filter(str.isprintable, address[:_LONGEST_TEXT]))
            self._journal.add(Timed(self._journal.now(), Event(Kind.REFUSED, shown, reason)))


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
