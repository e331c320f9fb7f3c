"""Draw the README's picture: how much of three simultaneous talkers `attend` lets through, without gaze and with it.

    python examples/what_gaze_does.py docs/images/what-gaze-does.png

The scene and the gaze are simulated. Each talker is passed alone through the filters that the mixture got.
"""

import io
import sys

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from PIL import Image

import gazebeam

RATE = 16_000
SEATS_DEG = {"left talker": 45, "middle talker": 0, "right talker": -45}
SCENE = {
    "rate": RATE,
    "duration_s": 12,
    "lead_in_s": 0,
    "snr_db": 12,
    "talkers": [{"azimuth_deg": seat, "conversation": number} for number, seat in enumerate(SEATS_DEG.values(), 1)],
    "attention": {"schedule": [[0, 1], [4, 3], [8, 2]]},
    "listener": {"away_share": 0},
}
STEP_S = 0.04  # short enough to show syllables
PEAK_DEG = 21  # the loudest syllable's height on the azimuth axis, so that neighbours do not touch
HEARD_COLOUR, KEPT_COLOUR, GAZE_COLOUR = "#d4d4d4", "#1f66b0", "#e66100"


def envelope(ears: np.ndarray) -> np.ndarray:
    """The RMS of (samples, ears) in each step, over both ears."""
    steps = ears.reshape(-1, round(STEP_S * RATE) * ears.shape[1])
    return np.sqrt(np.mean(steps**2, axis=1))


def draw_voices(axes: Axes, scene: gazebeam.Scene, gaze: gazebeam.Gaze | None) -> None:
    """Each talker at their azimuth: as the front microphones hear them, and as they come out."""
    talkers = list(scene.direct.values())
    outputs = gazebeam.shadow(scene.mixture, talkers, RATE, gaze=gaze)
    for seat_deg, talker, output in zip(SEATS_DEG.values(), talkers, outputs, strict=True):
        heard = envelope(talker[:, scene.array.references])
        time_s = (np.arange(len(heard)) + 0.5) * STEP_S
        for level, colour in ((heard, HEARD_COLOUR), (envelope(output), KEPT_COLOUR)):
            height_deg = PEAK_DEG * level / heard.max()
            axes.fill_between(time_s, seat_deg - height_deg, seat_deg + height_deg, color=colour, linewidth=0)
    axes.set_yticks(list(SEATS_DEG.values()), list(SEATS_DEG))
    axes.set(xlim=(0, SCENE["duration_s"]), ylim=(-68, 68))
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right", "left"]].set_visible(False)


def main(output: str) -> None:
    scene = gazebeam.simulate(SCENE)
    figure = Figure(figsize=(9, 4.6), layout="constrained")
    without_gaze, with_gaze = figure.subplots(2, sharex=True)

    draw_voices(without_gaze, scene, gaze=None)
    without_gaze.set_title("Three people talk at once. Without gaze, gazebeam can only guess.", loc="left")

    draw_voices(with_gaze, scene, scene.gaze)
    seen = np.isfinite(scene.gaze.azimuth_deg)  # the line is drawn on through blinks
    with_gaze.plot(scene.gaze.time_s[seen], scene.gaze.azimuth_deg[seen], color=GAZE_COLOUR, linewidth=1.8)
    with_gaze.set_title("With gaze, it keeps the one whom the wearer looks at.", loc="left")
    with_gaze.set_xlabel("Time (s) in a simulated scene")

    legend = [
        Patch(color=HEARD_COLOUR, label="voice at the microphones"),
        Patch(color=KEPT_COLOUR, label="voice in the output"),
        Line2D([], [], color=GAZE_COLOUR, linewidth=1.8, label="simulated gaze"),
    ]
    figure.legend(handles=legend, loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(drawn := io.BytesIO(), dpi=110)
    Image.open(drawn).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE).save(output)  # few colours, a small file


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "what-gaze-does.png")
