"""How soon attend lets in a new talker, and how little it touches clean speech.  manners.py [SPEECH_FOLDER]"""

import common  # isort: skip  # noqa: F401

import sys

import numpy as np

import gazebeam
from gazebeam.training.heads import random_head

RATE, SCENES, LOOK_S = 16_000, 24, 4
SPANS_S = ((0.5, 1), (1, 2), (2, 4))
KEYS = {"lead_in_s": 0} | dict(zip(["speech"], sys.argv[1:], strict=False))


def new_talker_db(seed: int) -> list[list[float]]:
    """The new voice's gain in each span after the look, when the last talker stops and when they go on."""
    rng = np.random.default_rng(seed)
    first_deg = 7.5 * rng.integers(-5, 6)
    new_deg = first_deg + 7.5 * rng.integers(4, 10) * (-1 if first_deg > 0 else 1)
    keys = {"talkers": [{"azimuth_deg": first_deg}], "rivals": [{"azimuth_deg": new_deg}], "snr_db": 5 + 5 * (seed % 2)}
    keys |= {"seed": seed, "duration_s": 8, "noise": {"azimuths_deg": list(range(0, 360, 30)), "voices": 4}}
    scene = gazebeam.simulate(KEYS | keys, array=random_head(np.random.default_rng([5, seed])))
    time_s, voice = np.arange(0, 12, 0.02), scene.unwanted["rival-1"][:, ::2]
    options = {"gaze": gazebeam.Gaze(time_s, np.where(time_s < LOOK_S, first_deg, new_deg)), "checks": False}
    later = scene.wanted["talker-1"] * (np.arange(len(voice)) > LOOK_S * RATE)[:, None]
    spans = [slice(round((LOOK_S + start_s) * RATE), (LOOK_S + end_s) * RATE) for start_s, end_s in SPANS_S]
    outs = (
        gazebeam.enhance(audio, RATE, array=scene.array if seed % 4 < 2 else None, **options)
        for audio in (scene.mixture - later, scene.mixture)
    )
    return [
        [20 * np.log10(abs(np.vdot(voice[s], out[s])) / np.vdot(voice[s], voice[s])) for s in spans] for out in outs
    ]


def clean_si_sdr_db(seed: int) -> float:
    keys = {"talkers": [{"azimuth_deg": 30}, {"azimuth_deg": -15}][: 1 + seed % 2], "noise": {"kind": "none"}}
    keys |= {"seed": seed, "duration_s": 10, "mic_noise_db": -70 if seed % 4 < 2 else -50}
    scene = gazebeam.simulate(KEYS | keys, array=random_head(np.random.default_rng(10**7 + seed)))
    out = gazebeam.enhance(scene.mixture, RATE, gaze=scene.gaze, checks=False)
    return gazebeam.score(scene.target, out, RATE, "si_sdr_db")


def main() -> None:
    gains_db = np.array([new_talker_db(seed) for seed in range(SCENES)])
    print(f"A new talker, {SPANS_S} s after the look. Rows: the last talker stops, or goes on.")
    print(f"Median gain in dB:\n{np.median(gains_db, axis=0).round()}\nAbove -6 dB:\n{(gains_db > -6).sum(axis=0)}")
    print("Clean speech, SI-SDR in dB:", np.sort([clean_si_sdr_db(seed) for seed in range(SCENES)]).round())


if __name__ == "__main__":
    main()
