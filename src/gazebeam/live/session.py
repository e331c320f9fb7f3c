"""The first process of a live session: it starts the audio process, and then receives, checks, records and draws."""

import logging
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
from rich.console import Console
from rich.live import Live

from gazebeam.checks.doubts import Caller, Doubt, stop_or_warn
from gazebeam.checks.gate import find_doubts, noise_doubts
from gazebeam.checks.gaze import time_doubts
from gazebeam.errors import InputError
from gazebeam.hearing.limiter import limiting_warning
from gazebeam.live.callback import Replayed
from gazebeam.live.chain import Chain
from gazebeam.live.commands import QUIT
from gazebeam.live.conditions import Choice
from gazebeam.live.display import view
from gazebeam.live.exchange import RING_S, Exchange
from gazebeam.live.journal import Journal
from gazebeam.live.keyboard import Keys, keyboard
from gazebeam.live.link import Link
from gazebeam.live.lsl import lsl_receivers
from gazebeam.live.messages import Request
from gazebeam.live.monitor import Monitor
from gazebeam.live.osc import OscServer
from gazebeam.live.record import Recorder, reserving
from gazebeam.live.settings import LiveSettings
from gazebeam.live.tap import Tap
from gazebeam.live.watcher import Watcher
from gazebeam.methods.catalogue import find_method
from gazebeam.recordings.channels import open_channels
from gazebeam.recordings.inputs import open_gaze, open_head

_TICK_S = 0.1
_VANISHED_S = 3.0
_LONGEST_PLAYED_BYTES = 2**31


def run_live(settings: LiveSettings) -> dict[str, Any]:
    """Until q, Ctrl-C or /quit, or until the time or the played file ends. Returns the session's figures."""
    log, journal = logging.getLogger("gazebeam"), Journal()
    with ExitStack() as stack:
        log.addHandler(journal)
        stack.callback(log.removeHandler, journal)
        if settings.record:
            stack.enter_context(reserving(settings.record))
        replayed = _replayed(settings)
        chain = _chain(settings, replayed)
        doubts = _played_doubts(chain, replayed) if settings.checks else []
        stop_or_warn(doubts, Caller.COMMAND)
        chain.rehearse()  # compiles in this process, which can say so

        ring_blocks = round(RING_S * settings.rate / settings.block)
        exchange = Exchange(ring_blocks, settings.block, chain.channels, len(chain.array.ears))
        monitor = Monitor(chain, journal)
        tap = Tap(exchange, journal, monitor)
        link = Link(tap.note)
        journal.names = chain.conditions.names
        journal.now = lambda: exchange.blocks * settings.block
        journal.on_warning = tap.tell_subscribers

        for receiver in lsl_receivers(settings.gaze_lsl, exchange) if settings.gaze_lsl else ():
            _start(receiver, stack)
        if settings.osc_port:
            tap.osc = OscServer(settings, exchange, journal, link.send)
            _start(tap.osc, stack)
        if settings.checks:
            tap.watcher = Watcher(chain, settings.streams_gaze, {doubt.kind for doubt in doubts})
            _start(tap.watcher, stack)
        if settings.record:
            tap.recorder = stack.enter_context(closing(Recorder(settings.record, chain, settings)))
        keys = Keys(len(chain.conditions.names), chain.array.ears, exchange if settings.gaze_keys else None)

        stack.callback(lambda: tap.drain(link.blocks))
        interrupted = stack.enter_context(_interrupts())
        link.start(settings, exchange, replayed)
        with closing(link):
            _attend_to(settings, link, tap, monitor, keys, interrupted, _last_sample(settings, replayed, chain))
    if warning := limiting_warning(monitor.limiter_most_db, settings):
        journal.warnings.append(warning)
        log.warning(warning)
    return monitor.figures()


def _attend_to(
    settings: LiveSettings,
    link: Link,
    tap: Tap,
    monitor: Monitor,
    keys: Keys,
    interrupted: threading.Event,
    last_sample: float,
) -> None:
    """Until the session should end."""
    sample, sample_at_s = 0, time.monotonic()
    with keyboard() as typed, Live(console=Console(stderr=True), auto_refresh=False, transient=True) as screen:
        while sample < last_sample and not interrupted.is_set() and not link.ended.wait(_TICK_S):
            if not link.started or monitor.journal.now() > sample:
                sample, sample_at_s = monitor.journal.now(), time.monotonic()
            elif time.monotonic() - sample_at_s > _VANISHED_S:
                raise InputError("The sound device has stopped. Check that it is still connected, and start again.")
            for command in keys.commands(typed(), bypassed=bool(monitor.state and monitor.state.condition == 0)):
                if command.name == QUIT:
                    return
                with suppress(InputError):  # a key that is held down while the audio process is busy
                    link.send(Request((command,)))
            if link.started:
                monitor.device_latency_s, monitor.device_names = link.started
            tap.drain(link.blocks)
            if screen.console.is_terminal:
                screen.update(view(monitor, settings.gaze_keys), refresh=True)
    if link.error:
        raise link.error


def _start(thread: Any, stack: ExitStack) -> None:
    thread.start()
    stack.callback(thread.close)


@contextmanager
def _interrupts() -> Iterator[threading.Event]:
    """Ctrl-C only sets this flag, so that it cannot land in the middle of a write."""
    interrupted = threading.Event()
    before = {one: signal.signal(one, lambda *_: interrupted.set()) for one in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield interrupted
    finally:
        for one, handler in before.items():
            signal.signal(one, handler)


def _replayed(settings: LiveSettings) -> Replayed:
    audio = open_channels([settings.play]) if settings.play else None
    if audio and audio.rate != settings.rate:
        raise InputError(f"{settings.play} is at {audio.rate} Hz. Give --rate {audio.rate}.")
    if audio and 4 * audio.samples * audio.count > _LONGEST_PLAYED_BYTES:
        raise InputError(f"{settings.play} is over the limit of 2 GiB for a played file. Play a part of it.")
    tracked = open_gaze(settings, audio)
    gaze = tracked.gaze if tracked else None
    if gaze:
        gaze.require_overlap(audio.samples / audio.rate if audio else np.inf)
        if any(layout and layout.yaw_columns for layout in (settings.gaze_lsl, settings.gaze_osc)):
            gaze = replace(gaze, head_yaw_deg=None)  # the stream that the user named gives it
    return Replayed(audio.start() if audio else None, gaze, settings.loop)


def _chain(settings: LiveSettings, replayed: Replayed) -> Chain:
    if replayed.audio is not None:
        channels = replayed.audio.shape[1]
    else:
        channels = len(settings.inputs or settings.mics or open_head(settings, None)[1])
    if settings.method_file and "methods" not in settings.model_fields_set:
        find_method(None, settings.method_file)  # which asks for the name of the method in the file
    chain = Chain(settings, channels, [Choice.parse(label, settings.method_file) for label in settings.methods])
    if settings.only_stimuli:
        for number in filter(chain.conditions.lead_in, chain.conditions.choices):
            raise InputError(
                f"{chain.conditions.names[number]} learns the noise from the first second, but the input is silent "
                "between stimuli. Give a sample of their noise with --noise."
            )
    if not (settings.gaze or settings.gaze_keys or settings.streams_gaze or settings.osc_port):
        for choice in (choice for choice in chain.conditions.choices.values() if choice.method.gaze == "needed"):
            logging.getLogger("gazebeam").warning(
                f"{choice.label} needs gaze, and has none. Give --gaze-lsl, --osc-port, --gaze or --gaze-keys."
            )
    return chain


def _played_doubts(chain: Chain, replayed: Replayed) -> list[Doubt]:
    gaze = replayed.gaze if chain.conditions.use_gaze else None
    rate, named = chain.settings.rate, chain.settings.mics
    if replayed.audio is None:
        return (time_doubts(gaze, None) if gaze else []) + noise_doubts(chain.noise, rate, chain.array, named)
    return find_doubts(chain.microphones(replayed.audio), rate, chain.array, gaze, named=named, noise=chain.noise)


def _last_sample(settings: LiveSettings, replayed: Replayed, chain: Chain) -> float:
    played = np.inf if replayed.audio is None or replayed.loop else len(replayed.audio) + chain.conditions.delay
    return min(played, (settings.duration_s or np.inf) * settings.rate)
