"""A conversation in babble, and then three people at once, enhanced with gaze and without."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gazebeam.engine import Steps, enhance
from gazebeam.files.audio import write_audio
from gazebeam.files.output import claiming
from gazebeam.gaze.formats.plain import write_gaze
from gazebeam.gaze.track import Gaze
from gazebeam.methods.catalogue import DEFAULT
from gazebeam.metrics.catalogue import DEFAULT_METRICS
from gazebeam.metrics.scoring import score
from gazebeam.recordings.enhance import enhance_file
from gazebeam.recordings.settings import Job
from gazebeam.report.figures import rendered
from gazebeam.report.posterior import posterior_figure
from gazebeam.scenes.render import simulate
from gazebeam.scenes.scene import Scene
from gazebeam.types import Real

MICROPHONES = "microphones.wav"
WITHOUT_GAZE = "enhanced-without-gaze"
SEATS_DEG = (45, 0, -45)
CONVERSATION_S = 8
_LOOK_S = 4  # at each of the three who talk at once
_RATE = 16_000
_FADE_S = 0.01  # where the two parts meet
_DOT_S = 0.03  # between the dots that mark the wanted talker
_SOUNDS = ("microphones", "clean", "noisy", "enhanced", WITHOUT_GAZE)
_FILES = (*(f"{name}.wav" for name in _SOUNDS), "gaze.csv", "scores.json", "posterior.png", "report.html")

_CONVERSATION = {
    "rate": _RATE,
    "snr_db": 0,
    "duration_s": CONVERSATION_S,
    "talkers": [{"azimuth_deg": seat_deg} for seat_deg in SEATS_DEG],
    "conversation": {"turn_s": [1.5, 2.5]},
}
_ALL_AT_ONCE = {
    "rate": _RATE,
    "snr_db": 12,  # so that the other two, and not the babble, are what stands in the way
    "duration_s": _LOOK_S * len(SEATS_DEG),
    "lead_in_s": 0,
    "talkers": [{"azimuth_deg": seat_deg, "conversation": n} for n, seat_deg in enumerate(SEATS_DEG, 1)],
    "attention": {"schedule": [[0, 1], [_LOOK_S, 3], [2 * _LOOK_S, 2]]},
    "listener": {"away_share": 0},
}


class Recording(NamedTuple):
    """The demo's simulated input, and what a perfect method would make of it."""

    microphones: Real
    noisy: Real  # the front microphones
    clean: Real
    gaze: Gaze
    wanted: tuple[Real, Real]  # times, and the azimuth of a talker who is wanted then


def run_demo(folder: Path) -> dict[str, dict[str, float]]:
    """Write the demo's files, and return the scores of the noisy audio and of the two enhanced versions."""
    with claiming(folder, "demo", _FILES) as claim:
        draft = claim.draft
        microphones, noisy, clean, gaze, wanted = record()
        steps: list[Steps] = []
        heard = {
            "noisy": noisy,
            WITHOUT_GAZE: enhance(microphones, _RATE, checks=False),
            "enhanced": enhance(microphones, _RATE, gaze=gaze, on_steps=steps.append, checks=False),
        }
        for name, audio in {"microphones": microphones, "clean": clean, **heard}.items():
            write_audio(draft / f"{name}.wav", audio, _RATE)
        write_gaze(draft / "gaze.csv", gaze)
        files = {"audio": MICROPHONES, "gaze": "gaze.csv", "output": "enhanced.wav", "report": "report.html"}
        enhance_file(Job.parse(files, "The demo", draft))  # the report, as `enhance --report` writes it
        scores = {name: _scores(clean, audio) for name, audio in heard.items()}
        (draft / "scores.json").write_text(json.dumps(scores, indent=2) + "\n", encoding="utf-8")
        (draft / "posterior.png").write_bytes(_posterior_picture(steps, gaze, wanted))
    return scores


def record() -> Recording:
    """The same three people: first they take turns in babble, and then that quietens and they all talk."""
    first, second = simulate(_CONVERSATION), simulate(_ALL_AT_ONCE)
    # A scene sets its microphone noise by its voices' level, so this gain keeps that level from one part to the next.
    gain = first.unwanted["microphone-noise"].std() / second.unwanted["microphone-noise"].std()
    fade = np.linspace(0, 1, round(_FADE_S * _RATE), dtype=np.float32)[:, None]

    def joined(before: Real, after: Real) -> Real:
        sound = np.concatenate([before, gain * after])
        sound[len(before) - len(fade) : len(before) + len(fade)] *= np.concatenate([fade[::-1], fade])
        return sound

    early = first.gaze.time_s < CONVERSATION_S
    late = second.gaze.time_s >= 0
    gaze = Gaze(
        np.concatenate([first.gaze.time_s[early], CONVERSATION_S + second.gaze.time_s[late]]),
        np.concatenate([first.gaze.azimuth_deg[early], second.gaze.azimuth_deg[late]]),
    )
    microphones = joined(first.mixture, second.mixture)
    time_s, azimuth_deg = np.transpose(_wanted_talkers(first, 0) + _wanted_talkers(second, CONVERSATION_S))
    noisy = microphones[:, first.array.references]
    return Recording(microphones, noisy, joined(first.target, second.target), gaze, (time_s, azimuth_deg))


def _wanted_talkers(scene: Scene, start_s: float) -> list[tuple[float, float]]:
    return [
        (start_s + time_s, turn.azimuth_deg)
        for turn in scene.turns
        for time_s in np.arange(turn.start_s, turn.end_s - _DOT_S, _DOT_S)
        if scene.attention[int(time_s * _RATE), int(turn.talker) - 1] > 0.5
    ]


def _scores(clean: Real, heard: Real) -> dict[str, float]:
    change = CONVERSATION_S * _RATE
    return {metric: score(clean, heard, _RATE, metric) for metric in DEFAULT_METRICS} | {
        "estoi_taking_turns": score(clean[:change], heard[:change], _RATE),
        "estoi_all_at_once": score(clean[change:], heard[change:], _RATE),
    }


def _posterior_picture(steps: list[Steps], gaze: Gaze, wanted: tuple[Real, Real]) -> bytes:
    figure = posterior_figure(
        np.concatenate([one.time_s for one in steps]),
        steps[0].directions_deg,
        np.concatenate([one.posterior for one in steps]),
        {"simulated gaze": (gaze.time_s, gaze.azimuth_deg), "wanted talker": wanted},
        f"Where {DEFAULT} listens",
    )
    axes = figure.axes[0]
    axes.axvline(CONVERSATION_S, color="0.4", linestyle="--", linewidth=1)
    for start_s, caption in ((0, "Three people take turns"), (CONVERSATION_S, "All three talk at once")):
        axes.annotate(caption, (start_s, 1), (6, -14), xycoords=axes.get_xaxis_transform(), textcoords="offset points")
    return rendered(figure, "png")
