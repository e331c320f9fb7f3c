"""Stimuli: reading them from their folder at a level and an SNR, and adding them to the input."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gazebeam.dsp.activity import active_power
from gazebeam.errors import InputError
from gazebeam.files.audio import AudioReader
from gazebeam.gaze.turns import WEARER
from gazebeam.live.chain import LOUDEST_INPUT, Chain
from gazebeam.live.messages import Address
from gazebeam.types import Real

RAMP_S = 0.01  # at each end, and when a stimulus is cut short
_LONGEST_BYTES = 2**28
_REVERBERATION = "reverberation.wav"
_SPEECH_OF_A_SCENE = ("talker-*.wav", f"{WEARER}.wav", _REVERBERATION)


class Stimuli:
    """The folder of stimuli. No name leads out of it."""

    def __init__(self, folder: Path, chain: Chain) -> None:
        self._folder = folder.resolve()
        self._chain = chain
        self._rate = chain.settings.rate
        self._front = [chain.kept[mic] for mic in chain.array.references]

    def read(
        self, name: str, level_db_spl: float | None = None, snr_db: float | None = None, noise_name: str | None = None
    ) -> Real:
        """(samples, channels) to add to the input. The level is the speech's while it is active, at the front."""
        speech, noise = self._parts(name, apart=snr_db is not None)
        if noise_name is not None:
            noise = self._audio(self._find(noise_name), len(speech))
        if snr_db is not None and noise is None:
            raise InputError(f"'{name}' is one file, so an SNR needs the name of a noise file after it.")
        if level_db_spl is not None:
            power = np.mean([active_power(speech[:, channel], self._rate) for channel in self._front])
            gain = self._gain_to(level_db_spl, float(power), f"'{name}'")
            speech *= gain
            if noise is not None and snr_db is not None:
                power = np.mean(noise[:, self._front] ** 2, dtype=float)
                gain = self._gain_to(level_db_spl - snr_db, float(power), f"The noise for '{name}'")
            if noise is not None:
                noise *= gain
        sound = speech if noise is None else speech + noise
        sound /= self._chain.input_gains  # which belong to the microphones, and are applied to the sum
        if (excess := np.abs(sound).max() / LOUDEST_INPUT) > 1:
            raise InputError(f"'{name}' would be {20 * np.log10(excess):.1f} dB too loud for the input. Lower it.")
        ramp = _ramp(self._rate)[: len(sound)]
        sound[: len(ramp)] *= ramp
        sound[::-1][: len(ramp)] *= ramp
        return sound

    def _gain_to(self, level_db_spl: float, power: float, what: str) -> float:
        if not power > 1e-20:
            raise InputError(f"{what} is silent at the front microphones, so its level cannot be set.")
        return float(10 ** ((level_db_spl - self._chain.settings.full_scale_db_spl) / 20) / np.sqrt(power))

    def _parts(self, name: str, apart: bool) -> tuple[Real, Real | None]:
        """A file, or a simulated scene's speech and all the rest of it. They get two gains if they are set `apart`."""
        path = self._find(name)
        if not path.is_dir():
            return self._audio(path), None
        voices = [file.name for pattern in _SPEECH_OF_A_SCENE for file in sorted(path.glob(pattern))]
        if not voices:
            raise InputError(f"'{name}' is a folder, but not one that `gazebeam simulate` wrote. Name a file in it.")
        if apart and _REVERBERATION in voices and (path / "unattended.wav").exists():
            raise InputError(
                f"In '{name}', the target and the other talkers share one reverberation, so its SNR cannot be set. "
                "Render the masker as a scene of its own, and name its mixture.wav as the noise."
            )
        mixture = self._audio(self._find(f"{name}/mixture.wav"))
        speech = np.zeros_like(mixture)
        for voice in voices:
            speech += self._audio(self._find(f"{name}/{voice}"), len(mixture))
        return speech, mixture - speech

    def _find(self, name: str) -> Path:
        path = self._folder / name.replace("\\", "/")
        try:
            # Windows would contact the host of a network path to resolve it, so another drive is not even looked at.
            if path.drive.lower() == self._folder.drive.lower():
                path = path.resolve()
                if path.is_relative_to(self._folder) and path.exists():
                    return path
        except (OSError, RuntimeError, ValueError):  # a name that no file can have, or a loop of links
            pass
        raise InputError(f"The folder of stimuli holds no '{name}'. Give a name within it, with its ending.")

    def _audio(self, path: Path, samples: int | None = None) -> Real:
        """A whole file, or so many samples from its start."""
        reader, name = AudioReader(path), path.relative_to(self._folder).as_posix()
        if (reader.rate, reader.channels) != (self._rate, self._chain.channels):
            raise InputError(
                f"'{name}' has {reader.channels} channel(s) at {reader.rate} Hz, but the session has "
                f"{self._chain.channels} at {self._rate} Hz. Render it for these microphones with `gazebeam simulate`."
            )
        samples = samples or reader.samples
        if samples > reader.samples:
            raise InputError(f"'{name}' is shorter than the speech, which lasts {samples / self._rate:.2f} s.")
        if 4 * samples * reader.channels > _LONGEST_BYTES:
            raise InputError(f"'{name}' is over the limit of {_LONGEST_BYTES >> 20} MiB for a stimulus. Use --play.")
        return reader.read(0, samples)


def _ramp(rate: int) -> Real:
    """(samples, 1), rising from 0 to 1."""
    return np.sin(np.linspace(0, np.pi / 2, round(RAMP_S * rate), dtype=np.float32))[:, None] ** 2


@dataclass(eq=False)
class Playing:
    name: str
    sender: Address | None  # who is told when it has ended
    sound: Real
    end: int  # its length, unless it was cut short
    position: int = 0


class Player:
    """Adds stimuli to the input, on the audio callback. A new one cuts the last one short."""

    def __init__(self, rate: int) -> None:
        self._falling = _ramp(rate)[::-1]
        self.playing: list[Playing] = []

    def start(self, stimulus: Playing) -> None:
        self.stop()
        self.playing.append(stimulus)

    def stop(self) -> None:
        for one in self.playing:
            one.end = min(one.end, one.position + len(self._falling))
            one.sound[one.position : one.end] *= self._falling[: one.end - one.position]

    def add_to(self, block: Real) -> tuple[Real, list[tuple[int, Playing]]]:
        """The block with the stimuli in it, and those that ended, each with its place in the block."""
        block, ended = block.copy(), []
        for one in self.playing:
            part = one.sound[one.position : min(one.position + len(block), one.end)]
            block[: len(part)] += part
            one.position += len(part)
            if one.position == one.end:
                ended.append((len(part), one))
        self.playing = [one for one in self.playing if one.position < one.end]
        return block, ended
