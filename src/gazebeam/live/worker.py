"""The audio process."""

import gc
import logging
import os
import signal
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import NamedTuple

import numpy as np

from gazebeam.errors import InputError
from gazebeam.gaze.track import Gaze
from gazebeam.live.chain import Chain
from gazebeam.live.devices import open_device
from gazebeam.live.exchange import BLOCKS, CONDITION, GAZE, REAL_TIME, YAW, Exchange
from gazebeam.live.settings import LiveSettings
from gazebeam.types import Real

FADE_OUT = -1
_REHEARSAL_S = 0.2
_FADE_OUT_S = 0.1
_PRIORITY = 5  # of 99: above all ordinary programs, and below a JACK server's 10


class Started(NamedTuple):
    device_latency_s: float


class Replayed(NamedTuple):
    audio: Real | None
    gaze: Gaze | None


def rehearse(settings: LiveSettings, channels: int) -> Chain:
    """Compile and warm up all that a session runs, and return a fresh chain."""
    chain, rng = Chain(settings, channels), np.random.default_rng(0)
    log = logging.getLogger("gazebeam")
    for _ in range((chain.muted + round(_REHEARSAL_S * settings.rate)) // settings.block + 1):
        chain.process(
            chain.sanitised(0.01 * rng.standard_normal((settings.block, channels), np.float32))[0], 0.0, 0.0, 1
        )
    if chain.faults:
        log.warning("A method failed while warming up, and will give silence.")
    return Chain(settings, channels)


class Engine:
    """The callback. It takes no lock, and touches no file or socket."""

    def __init__(self, chain: Chain, exchange: Exchange, replayed: Replayed) -> None:
        self._chain, self._exchange, self._replayed = chain, exchange, replayed
        self._silence = np.zeros(exchange.outputs.shape[1:], np.float32)
        self.error: InputError | None = None

    def __call__(self, heard: Real | None, dropout: bool) -> Real:
        start, chain, exchange = time.perf_counter(), self._chain, self._exchange
        number, size = exchange.blocks, len(self._silence)
        if number == 0:
            exchange.values[REAL_TIME] = _take_priority()
        block, silenced = chain.sanitised(self._played(number * size, size) if heard is None else heard)
        gaze_deg, yaw_deg = self._angles(number * size / chain.settings.rate)
        condition = int(exchange.values[CONDITION])
        try:
            out = self._silence if self.error else chain.process(block, gaze_deg, yaw_deg, condition)
        except InputError as error:
            out, self.error = self._silence, error
        slot, audible = number % len(exchange.notes), number * size > chain.muted
        exchange.inputs[slot], exchange.outputs[slot] = block, out
        notes = gaze_deg, yaw_deg, condition, chain.beam_deg(condition)
        exchange.notes[slot] = *notes, time.perf_counter() - start, dropout and audible, silenced, chain.faults
        exchange.values[BLOCKS] = number + 1
        return out

    def _played(self, first: int, size: int) -> Real:
        assert self._replayed.audio is not None
        block = self._replayed.audio[first : first + size]
        return block if len(block) == size else np.pad(block, ((0, size - len(block)), (0, 0)))

    def _angles(self, time_s: float) -> tuple[float, float]:
        if not self._replayed.gaze:
            return self._exchange.fresh(GAZE), self._exchange.fresh(YAW)
        gaze_deg, yaw_deg = (
            np.nan if one is None or np.isinf(one[0]) else round(float(one[0]), 3)
            for one in self._replayed.gaze.at(np.array([time_s]))
        )
        return gaze_deg, yaw_deg


def _take_priority() -> bool:
    """Real-time scheduling for the calling thread, where the system grants it."""
    try:
        if os.sched_getscheduler(0) == os.SCHED_OTHER:
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(_PRIORITY))
        return os.sched_getparam(0).sched_priority > 0
    except (AttributeError, OSError):
        return False


def run_audio(settings: LiveSettings, exchange: Exchange, replayed: Replayed, parent: Connection) -> None:
    """Sends `Started` or an InputError, and runs until the first process closes its end of the pipe, or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the first process decides when to stop
    logging.disable()  # writing to a terminal can block
    _, _, channels = exchange.inputs.shape
    try:
        engine = Engine(rehearse(settings, channels), exchange, replayed)
        for ring in (exchange.notes, exchange.inputs, exchange.outputs):
            ring.fill(0)  # so that the pages exist
        gc.freeze()
        _take_priority()  # this thread wakes now and then, and must not be put aside while it holds the interpreter
        device = open_device(settings, channels, exchange.outputs.shape[-1], engine)
    except InputError as error:
        parent.send(error)
        return
    with suppress(OSError):
        parent.send(Started(device.latency_s))
        while not parent.poll(0.25) and not engine.error:
            pass
        if engine.error:
            parent.send(engine.error)
    exchange.values[CONDITION] = FADE_OUT
    time.sleep(_FADE_OUT_S + device.latency_s)
    device.close()
