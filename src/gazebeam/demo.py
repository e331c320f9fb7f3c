"""A conversation in babble, enhanced."""

import json
from pathlib import Path

import numpy as np

from gazebeam.engine import Steps, enhance
from gazebeam.files.audio import write_audio
from gazebeam.files.output import filling
from gazebeam.gaze.formats.plain import write_gaze
from gazebeam.methods.catalogue import DEFAULT
from gazebeam.metrics.catalogue import DEFAULT_METRICS, score
from gazebeam.report.posterior import posterior_figure
from gazebeam.scenes.render import simulate


def run_demo(folder: Path) -> dict[str, dict[str, float]]:
    """Write the demo's files, and return the scores of the noisy and the enhanced audio."""
    with filling(folder) as draft:
        scene = simulate()
        rate, mixture, target = scene.settings.rate, scene.mixture, scene.target
        steps: list[Steps] = []
        heard = {
            "noisy": mixture[:, scene.array.references],
            "enhanced": enhance(mixture, rate, gaze=scene.gaze, on_steps=steps.append),
        }
        scores = {name: {m: score(target, audio, rate, m) for m in DEFAULT_METRICS} for name, audio in heard.items()}
        for name, audio in {"microphones": mixture, "clean": target, **heard}.items():
            write_audio(draft / f"{name}.wav", audio, rate)
        write_gaze(draft / "gaze.csv", scene.gaze)
        (draft / "scores.json").write_text(json.dumps(scores, indent=2) + "\n")
        spoken = np.array(
            [(t, turn.azimuth_deg) for turn in scene.turns for t in np.arange(turn.start_s, turn.end_s, 0.03)]
        )
        lines = {
            "simulated gaze": (scene.gaze.time_s, scene.gaze.azimuth_deg),
            "true talker": (spoken[:, 0], spoken[:, 1]),
        }
        time_s, posterior = (
            np.concatenate([one.time_s for one in steps]),
            np.concatenate([one.posterior for one in steps]),
        )
        figure = posterior_figure(time_s, steps[0].directions_deg, posterior, lines, f"Where {DEFAULT} listens")
        figure.savefig(draft / "posterior.png", dpi=120)
    return scores
