"""The first process of a live session: it starts the audio process, and then receives, records and draws."""

import multiprocessing
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection

import numpy as np
from rich.console import Console
from rich.live import Live

from gazebeam.errors import InputError
from gazebeam.gaze.layout import Layout
from gazebeam.live.controls import Controls, keyboard
from gazebeam.live.display import Monitor
from gazebeam.live.exchange import GAZE, NOTES, REAL_TIME, RING_S, YAW, Exchange
from gazebeam.live.receivers import LslReceiver, OscReceiver, Receiver
from gazebeam.live.record import Blocks, Recorder
from gazebeam.live.settings import LiveSettings
from gazebeam.live.worker import Replayed, Started, rehearse, run_audio
from gazebeam.recordings.channels import open_channels
from gazebeam.recordings.inputs import open_gaze, open_head

_TICK_S = 0.1
_VANISHED_S = 3.0
_CLOSING_S = 3.0
_LONGEST_PLAYED_BYTES = 2**31


def run_live(settings: LiveSettings) -> dict[str, float]:
    """Until q or Ctrl-C is pressed, or the time or the played file ends. Returns the session's figures."""
    replayed = _replayed(settings)
    played = replayed.audio
    channels = (
        played.shape[1] if played is not None else len(settings.inputs or settings.mics or open_head(settings, None)[1])
    )
    chain, block_s = rehearse(settings, channels), settings.block / settings.rate  # compiles here, where it can say so
    exchange = Exchange(round(RING_S / block_s), settings.block, channels, len(chain.array.references))
    controls, monitor = Controls(exchange, chain.names), Monitor(chain.names, block_s, chain.delay / settings.rate)
    ends_s = [settings.duration_s or np.inf, np.inf if played is None else (len(played) + chain.delay) / settings.rate]
    with ExitStack() as stack:
        receivers = _receivers(settings, exchange, controls)
        for receiver in receivers:
            receiver.start()
            stack.callback(receiver.join, _CLOSING_S)
            stack.callback(receiver.stopped.set)
        tap = _Tap(exchange, controls, monitor, Recorder(settings.record, chain) if settings.record else None)
        stack.callback(tap.drain, last=True)
        with _interrupts_quit(controls), _audio_process(settings, exchange, replayed) as audio:
            monitor.device_latency_s = _hear_from(audio).device_latency_s
            with (
                keyboard() as pressed,
                Live(monitor, console=Console(stderr=True), auto_refresh=False, transient=True) as view,
            ):
                while not controls.quit and exchange.blocks * block_s < min(ends_s):
                    if audio.poll(_TICK_S):
                        _hear_from(audio)
                    for key in pressed():
                        controls.press(key)
                    for error in (receiver.error for receiver in receivers if receiver.error):
                        raise error
                    monitor.malformed = sum(receiver.malformed for receiver in receivers)
                    if tap.drain() > _VANISHED_S:
                        raise InputError(
                            "The sound device has stopped. Check that it is still connected, and start again."
                        )
                    view.refresh()
    return monitor.figures()


class _Tap:
    """Takes the blocks out of the ring."""

    def __init__(self, exchange: Exchange, controls: Controls, monitor: Monitor, recorder: Recorder | None) -> None:
        self._exchange, self._controls, self._monitor, self._recorder = exchange, controls, monitor, recorder
        self._taken, self._news_s = 0, np.inf

    def drain(self, *, last: bool = False) -> float:
        """Returns for how long no block has come."""
        exchange, first = self._exchange, self._taken
        end = exchange.blocks - (not last)  # on some processors the newest one may not be visible yet
        if end > first or np.isinf(self._news_s):
            self._news_s = time.monotonic()
        if end <= first:
            return time.monotonic() - self._news_s
        slots = np.arange(max(first, end - len(exchange.notes)), end) % len(exchange.notes)
        notes = dict(zip(NOTES, exchange.notes[slots].T, strict=True))
        blocks = Blocks(
            first, notes, *(ring[slots].reshape(-1, ring.shape[-1]) for ring in (exchange.inputs, exchange.outputs))
        )
        self._taken = end
        self._monitor.note(blocks)
        self._monitor.real_time = bool(exchange.values[REAL_TIME])
        recorder, self._recorder = self._recorder, None  # after a failure, nothing more may be appended
        if recorder:
            if exchange.blocks - first >= len(exchange.notes):
                raise InputError(
                    f"The recording fell over {RING_S:g} s behind the sound, and has ended. Use a faster disk."
                )
            markers = self._controls.markers
            recorder.write(blocks, [markers.popleft() for _ in range(len(markers))])
            self._recorder = recorder
        return 0.0


@contextmanager
def _interrupts_quit(controls: Controls) -> Iterator[None]:
    """Ctrl-C is the same as q, so that it cannot land in the middle of a write."""
    before = {one: signal.signal(one, lambda *_: controls.press("q")) for one in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for one, handler in before.items():
            signal.signal(one, handler)


@contextmanager
def _audio_process(settings: LiveSettings, exchange: Exchange, replayed: Replayed) -> Iterator[Connection]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=run_audio, args=(settings, exchange, replayed, theirs), daemon=True)
    process.start()
    theirs.close()
    try:
        yield ours
    finally:
        ours.close()
        process.join(_CLOSING_S)
        process.kill()  # PortAudio can hang on a device that is gone
        process.join()


def _hear_from(audio: Connection) -> Started:
    try:
        news: Started | InputError = audio.recv()
    except (EOFError, OSError):
        raise InputError(
            "The audio process has ended. Check that the sound device is connected, and start again."
        ) from None
    if isinstance(news, InputError):
        raise news
    return news


def _replayed(settings: LiveSettings) -> Replayed:
    audio = open_channels([settings.play]) if settings.play else None
    if audio and audio.rate != settings.rate:
        raise InputError(f"{settings.play} is at {audio.rate} Hz. Give --rate {audio.rate}.")
    if audio and 4 * audio.samples * audio.count > _LONGEST_PLAYED_BYTES:
        raise InputError(f"{settings.play} is over the limit of 2 GiB for a played file. Play a part of it.")
    tracked = open_gaze(settings, audio)
    if tracked:
        tracked.gaze.require_overlap(audio.samples / audio.rate if audio else np.inf)
    return Replayed(audio.start() if audio else None, tracked and tracked.gaze)


def _receivers(settings: LiveSettings, exchange: Exchange, controls: Controls) -> list[Receiver]:
    receivers: list[Receiver] = []
    if layout := settings.gaze_lsl:
        streams = {str(layout.stream): [GAZE]}
        if layout.yaw_columns:
            streams.setdefault(layout.yaw_stream or str(layout.stream), []).append(YAW)
        receivers += [LslReceiver(exchange, name, layout, angles) for name, angles in streams.items()]
    if settings.osc_port:
        layout = None if settings.gaze or settings.gaze_lsl else settings.gaze_osc or Layout()
        receivers.append(OscReceiver(exchange, (settings.osc_host, settings.osc_port), layout, controls))
    return receivers
