"""The audio process. Its main thread does all that is too slow for the callback."""

import gc
import logging
import math
import os
import shutil
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory

from gazebeam.errors import InputError
from gazebeam.live.callback import PRIORITY, Callback, Job, Replayed, take_priority
from gazebeam.live.chain import Chain
from gazebeam.live.commands import QUIT, Interpreter
from gazebeam.live.conditions import SWITCH_S, Choice, describe
from gazebeam.live.devices import open_device
from gazebeam.live.events import FADE_OUT, Event, Kind, Timed
from gazebeam.live.exchange import Exchange
from gazebeam.live.messages import Answer, Command, Report, Request, Started
from gazebeam.live.settings import LiveSettings
from gazebeam.live.stimuli import Playing, Stimuli
from gazebeam.methods.catalogue import METHODS
from gazebeam.startup import start_kernels

_REPORT_S = 0.05
_BUSY_REPORT_S = 0.005  # while a command waits for its answer
_HUSH_S = SWITCH_S + 0.02  # a fade, and the end of the prescription's filter
_RESTART_EVERY_S = 1.0  # at most, so that a method that always fails cannot take all of the processor
_HANDOVER_S = 0.0001  # how long this thread may keep the interpreter once the callback wants it
_DEVICE_PATIENCE_S = 30.0
_FADE_OUT_S = 0.1
_LONGEST_FADE_OUT_S = 2.0  # on the wall clock, in case the device has stopped


class Desk:
    """Turns requests and faults into jobs for the callback, and the callback's news into reports."""

    def __init__(self, settings: LiveSettings, chain: Chain, exchange: Exchange, replayed: Replayed) -> None:
        self._chain, self._exchange = chain, exchange
        self.callback = Callback(chain, exchange, replayed)
        stimuli = Stimuli(settings.stimuli, chain) if settings.stimuli else None
        self._interpreter = Interpreter(chain, self.callback.player, stimuli)
        self._restart_from = 0  # a sample
        self._events: list[Timed] = []
        self._answers: list[Answer] = []
        self._finished = 0
        self.ending = False

        opening = [Command("/condition", (1,))]
        if settings.calibrate:
            opening.append(Command("/calibrate", (settings.calibrate,)))
        self.callback.jobs.append(Job(self._interpreter.prepare(Request(tuple(opening)))))

    def obey(self, request: Request) -> None:
        try:
            if self.ending:
                raise InputError("The session is ending.")
            steps = self._interpreter.prepare(request)
        except Exception as error:  # a wrong command must not end a session, however it is wrong
            self._refuse(request, describe(error))
            return
        if any(step.event and step.event.kind == Kind.RESET for step in steps):
            settings = self._chain.settings
            self.callback.jobs.append(Job([self._interpreter.step_for(Event(Kind.HUSH))]))
            self.callback.jobs.extend([Job([])] * math.ceil(_HUSH_S * settings.rate / settings.block))
        self.callback.jobs.append(Job(steps, request))
        self.ending = any(command.name == QUIT for command in request.commands)

    def restart_failed(self) -> None:
        chain = self._chain
        if self.ending or not chain.conditions.failed or chain.position < self._restart_from:
            return
        for number in sorted(chain.conditions.failed.copy()):
            name = chain.conditions.names[number]
            try:
                self.callback.jobs.append(Job([self._interpreter.step_for(Event(Kind.RESTART, number, name))]))
            except Exception as error:
                warning = Event(Kind.WARNING, f"{name} could not be started again. {describe(error)}")
                self._events.append(Timed(chain.position, warning))
        self._restart_from = chain.position + round(_RESTART_EVERY_S * chain.settings.rate)

    def report(self) -> Report:
        blocks = self._exchange.blocks  # read first, so that all news of these blocks is in the report
        while self.callback.news:
            sample, news = self.callback.news.popleft()
            if isinstance(news, Job):
                self._note_done(sample, news)
            elif isinstance(news, Playing):
                self._events.append(Timed(sample, Event(Kind.ENDED, news.name)))
                if news.sender:
                    heard = sample + self._chain.conditions.delay
                    self._answers.append(Answer(news.sender, "/ended", (news.name, sample), after=heard))
            else:
                self._events.append(Timed(sample, news))
        report = Report(blocks, self._events, self._answers, self._finished)
        self._events, self._answers, self._finished = [], [], 0
        return report

    def _note_done(self, sample: int, job: Job) -> None:
        self._events += [Timed(sample, step.event) for step in job.steps if step.event]
        if job.request:
            self._finished += 1
            if sender := job.request.sender:
                for command, step in zip(job.request.commands, job.steps, strict=True):
                    self._answers.append(Answer(sender, "/reply", (command.name, sample, *step.reply(sample))))

    def _refuse(self, request: Request, reason: str) -> None:
        self._finished += 1
        names = [command.name for command in request.commands]
        self._events.append(Timed(self._chain.position, Event(Kind.REFUSED, " ".join(names), reason)))
        if request.sender:
            self._answers += [Answer(request.sender, "/error", (name, reason)) for name in names]


def run_audio(settings: LiveSettings, exchange: Exchange, replayed: Replayed, parent: Connection) -> None:
    """Sends `Started` and then reports, or an InputError. It ends on /quit, or when the first process is gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the first process decides when to stop
    logging.disable()  # writing to a terminal can block
    start_kernels()
    with ExitStack() as scratch, suppress(ConnectionError):
        try:
            _play(settings, exchange, replayed, parent, scratch)
        except InputError as error:
            parent.send(InputError(str(error)))


def _play(
    settings: LiveSettings, exchange: Exchange, replayed: Replayed, parent: Connection, scratch: ExitStack
) -> None:
    channels, ears = exchange.inputs.shape[-1], exchange.outputs.shape[-1]
    choices = [_with_own_files(Choice.parse(label, settings.method_file), scratch) for label in settings.methods]
    Chain(settings, channels, choices).rehearse()
    chain = Chain(settings, channels, choices)
    desk = Desk(settings, chain, exchange, replayed)
    for ring in (exchange.notes, exchange.inputs, exchange.outputs):
        ring.fill(0)  # so that the pages exist
    gc.freeze()
    sys.setswitchinterval(_HANDOVER_S)
    take_priority(PRIORITY - 1)  # so that no ordinary program puts this thread aside while it holds the interpreter

    with _or_give_up(parent, "The sound device does not start. Check that it runs, or choose another with --device."):
        device = open_device(settings, channels, ears, desk.callback)
    try:
        with suppress(EOFError, OSError):
            parent.send(Started(device.latency_s, device.names))
            while not desk.ending and not desk.callback.error:
                if parent.poll(_BUSY_REPORT_S if desk.callback.jobs else _REPORT_S):
                    desk.obey(parent.recv())
                parent.send(desk.report())
                desk.restart_failed()
        if error := desk.callback.error:
            raise InputError(f"The sound has stopped, after a fault in gazebeam itself. {describe(error)}")
        if not desk.ending:
            desk.obey(Request((Command(QUIT),)))
        _wait_for_silence(chain, _FADE_OUT_S + (device.latency_s or 0))
        parent.send(desk.report())  # before the device is closed, which can hang if it is gone
    finally:
        with _or_give_up(parent, "The sound device does not close."):
            device.close()


@contextmanager
def _or_give_up(parent: Connection, message: str) -> Iterator[None]:
    """PortAudio can wait for ever, and cannot be interrupted. This process must then end itself."""

    def give_up() -> None:
        with suppress(OSError):
            parent.send(InputError(message))
        os._exit(1)

    timer = threading.Timer(_DEVICE_PATIENCE_S, give_up)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _wait_for_silence(chain: Chain, fade_s: float) -> None:
    deadline = time.monotonic() + _LONGEST_FADE_OUT_S
    silent_from = math.inf
    while chain.position < silent_from and time.monotonic() < deadline:
        if chain.condition == FADE_OUT:
            silent_from = min(silent_from, chain.position + fade_s * chain.settings.rate)
        time.sleep(_BUSY_REPORT_S)


def _with_own_files(choice: Choice, scratch: ExitStack) -> Choice:
    """A built-in method reads copies of its files, so that it restarts the same whatever happens to the originals."""
    if choice.method.name not in METHODS or not choice.files:
        return choice
    folder = Path(scratch.enter_context(TemporaryDirectory(prefix="gazebeam-")))
    copies = {key: shutil.copyfile(path, folder / f"{key}{path.suffix}") for key, path in choice.files.items()}
    return choice._replace(settings=choice.settings.model_copy(update=copies))
