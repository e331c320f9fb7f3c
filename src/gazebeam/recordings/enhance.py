"""Enhancing a recording from file to file, in constant memory."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from gazebeam.checks.doubts import Caller, stop_or_warn
from gazebeam.engine import Enhancer, Steps, require_gaze
from gazebeam.files.audio import audio_writer
from gazebeam.files.output import Outputs, refuse_overwriting, replacing
from gazebeam.hearing.stage import HearingStage
from gazebeam.methods.catalogue import find_method
from gazebeam.recordings.facts import job_facts
from gazebeam.recordings.inputs import Inputs, open_parts, open_recording, recording_doubts
from gazebeam.recordings.notices import collecting_warnings
from gazebeam.recordings.settings import Job
from gazebeam.recordings.trace import trace_writer
from gazebeam.types import Real

News = TypeVar("News")


def enhance_file(
    job: Job,
    on_progress: Callable[[float], None] = lambda share: None,
    caller: Caller = Caller.COMMAND,
    method_files: Sequence[Path] = (),
) -> None:
    """`method_files` are the Python files that the user named on the command line. A job itself never names any."""
    refuse_overwriting(job.outputs, [*job.inputs, *method_files])
    method = find_method(job.method, method_files)
    with collecting_warnings() as warnings:
        inputs = open_recording(job)
        refuse_overwriting(job.outputs, inputs.gaze.files if inputs.gaze else ())
        enhancer = Enhancer(
            inputs.audio.rate,
            array=inputs.array,
            method=method,
            settings=job.settings,
            noise=inputs.noise,
            caller=caller,
        )
        require_gaze(method, inputs.gaze and inputs.gaze.gaze, inputs.audio.duration_s)
        stop_or_warn(recording_doubts(job, inputs, uses_gaze=method.gaze != "unused"), caller)
        _run(job, inputs, enhancer, warnings, on_progress)


def _run(
    job: Job, inputs: Inputs, enhancer: Enhancer, warnings: list[str], on_progress: Callable[[float], None]
) -> None:
    audio, array = inputs.audio, inputs.array
    parts = open_parts(job, audio)
    hearing = HearingStage(audio.rate, array.ears, job) if job.has_hearing_stage else None
    on_input: list[Callable[[Real], None]] = []
    on_unaided: list[Callable[[Real], None]] = []
    on_steps: list[Callable[[Steps], None]] = []

    def blocks() -> Iterator[Sequence[Real]]:
        for sounds in zip(*(sound.blocks() for sound in (audio, *parts)), strict=True):
            _tell(on_input, sounds[0])
            yield sounds

    with Outputs() as outputs:
        if job.trace:
            on_steps.append(outputs.add(trace_writer(job.trace, enhancer.directions_deg, audio.duration_s)))
        page = outputs.add(replacing(job.report)) if job.report else None
        *part_writers, write = (
            outputs.add(audio_writer(path, audio.rate, enhancer.channels, audio.samples))
            for path in (*job.shadow_output, job.output)
        )
        on_output = [write]
        if page:
            from gazebeam.report.recording import RecordingReport  # loads matplotlib

            report = RecordingReport(audio.rate, enhancer.channels, audio.samples, enhancer.directions_deg)
            on_input.append(lambda block: report.before.hear(block[:, array.references]))
            on_output.append(report.after.hear)
            on_steps.append(report.note)
            if hearing:
                on_unaided.append(report.unaided.hear)
        if on_steps:
            enhancer.on_steps = lambda steps: _tell(on_steps, steps)
        done = 0
        for block, *shadows in enhancer.stream_with_parts(blocks(), inputs.gaze and inputs.gaze.gaze):
            _tell(on_unaided, block)
            _tell(on_output, hearing.process(block) if hearing else block)
            for write_part, shadow in zip(part_writers, shadows, strict=True):
                write_part(shadow)
            done += len(block)
            on_progress(done / audio.samples)
        if hearing:
            hearing.warn()
        if page:
            report.page(job.audio.name, job_facts(job, inputs, enhancer.method), warnings).write(page)


def _tell(listeners: Iterable[Callable[[News], None]], news: News) -> None:
    for listener in listeners:
        listener(news)
