"""Every method's speed on one core, beside pyroomacoustics' SRP asked for a direction every frame."""

from common import best_time_s  # isort: skip

from functools import partial

import numpy as np
import pyroomacoustics
import soxr

import gazebeam
from gazebeam.arrays.sphere import AZIMUTH_DEG, RADIUS_M, mic_directions
from gazebeam.dsp.filterbank import Filterbank
from gazebeam.methods.catalogue import METHODS

SECONDS = 60
SRP_SECONDS = 2
WINDOW_FRAMES = 15


def srp_speed(scene: gazebeam.Scene) -> float:
    """With the same frames, window and 48 directions. The STFT is left out of its time."""
    bank = Filterbank.root_hann(scene.settings.rate, 0.016)
    spectra = bank.spectra(scene.mixture).transpose(1, 2, 0)
    positions = RADIUS_M * mic_directions(scene.array.mics).T[:2]
    srp = pyroomacoustics.doa.SRP(positions, bank.rate, bank.size, azimuth=np.radians(AZIMUTH_DEG))

    def locate() -> None:
        for frame in range(bank.frames(SRP_SECONDS)):
            srp.locate_sources(spectra[..., frame : frame + WINDOW_FRAMES], freq_bins=np.arange(1, bank.size // 2))

    return SRP_SECONDS / best_time_s(locate)


def main() -> None:
    scene = gazebeam.simulate({"duration_s": SECONDS, "seed": 77})
    mixture, srp = scene.mixture, srp_speed(scene)
    at_20_khz = soxr.resample(mixture, 16_000, 20_000)
    print(f"4 microphones, 48 directions, 16 kHz (wiener and pmwf: 20 kHz), {SECONDS} s, set-up included\n")
    print(f"{'':34}{'× real time':>12}{'× SRP':>8}\n{'pyroomacoustics SRP':34}{srp:12.1f}{1:8}")
    for name, method in METHODS.items():
        keys = method.settings.model_fields
        settings = {"sector_deg": 180} if "sector_deg" in keys else {}
        cases = {name: settings} | ({f"{name}, Wiener form": settings | {"wiener": True}} if "wiener" in keys else {})
        for label, case in cases.items():
            options = {"gaze": scene.gaze, "method": name, "settings": case, "checks": False}
            audio, rate = (at_20_khz, 20_000) if name.startswith(("wiener", "pmwf")) else (mixture, 16_000)
            truth = scene.truth if method.needs_truth else None
            speed = SECONDS / best_time_s(partial(gazebeam.enhance, audio, rate, truth=truth, **options))
            print(f"{label:34}{speed:12.0f}{speed / srp:8.0f}")


if __name__ == "__main__":
    main()
