"""Lining a tracker's clock up with the audio, by the sound that both heard."""

from collections.abc import Iterable, Iterator
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from gazebeam.dsp.filterbank import Analysis, Filterbank, size_for
from gazebeam.errors import InputError, needing_extra
from gazebeam.files.audio import AudioReader
from gazebeam.recordings.channels import Channels
from gazebeam.types import Complex, Real

MAX_DRIFT = 0.002
_RATE = 8000
_BANK = Filterbank(_RATE, np.hanning(161)[:-1], 40)
_BAND_EDGES = (4, 7, 11, 16, 23, 32, 45, 70)  # bins of 50 Hz
_RISE_FRAMES = 4
_EXCERPTS, _EXCERPT_S, _SHORTEST_S = 16, 12.0, 2.0
_LEAST_CORRELATION, _LEAD_OVER_NEXT, _PEAK_S = 0.15, 1.5, 0.25
_AGREEMENT_S = 0.03
_DRIFT_FROM_S = 30.0  # over less, the offset alone is as good
_LONGEST_GAP_S = 600


class Alignment(NamedTuple):
    """Audio time = offset_s + (1 + drift) · the other clock's time."""

    offset_s: float
    drift: float = 0.0


def align_by_sound(audio: Channels, sound: Path) -> Alignment:
    """Excerpts of the audio are each sought in the sound, and must agree on one straight line."""
    ours = _onsets((block[:, 0] for block in audio.blocks()), audio.rate)
    theirs = _onsets(*_mono(sound))
    length = min(_BANK.frames(_EXCERPT_S), max(min(len(ours), len(theirs)) // 3, _BANK.frames(_SHORTEST_S)))
    if min(len(ours), len(theirs)) < length:
        raise InputError(f"{sound} or the audio is too short to line them up by. Give --gaze-offset.")
    # Excerpts come from the shorter of the two, which the longer is likelier to cover.
    short, long = sorted((ours, theirs), key=len)
    size = size_for(len(long) + length)
    spectrum = np.fft.rfft(long.T, size, norm="ortho")
    starts = np.linspace(0, len(short) - length, min(_EXCERPTS, len(short) // length + 1)).astype(int)
    found = [(start, _seek(short[start : start + length], spectrum, size)) for start in starts]
    pairs = (np.array([pair for pair in found if pair[1] is not None], float).reshape(-1, 2) + length / 2) * _BANK.hop_s
    audio_s, sound_s = pairs.T if short is ours else pairs.T[::-1]
    if len(pairs) < max(2, len(starts) // 4):
        raise InputError(
            f"The sound of {sound} matches the audio poorly ({len(pairs)} of {len(starts)} excerpts were found in it). "
            "Check that they are of the same session, or give --gaze-offset."
        )
    return _line(sound_s, audio_s, sound)


def _line(sound_s: Real, audio_s: Real, sound: Path) -> Alignment:
    lag_s = audio_s - sound_s
    drifts = [(lag_s[b] - lag_s[a]) / (sound_s[b] - sound_s[a] or 1) for a, b in combinations(range(len(lag_s)), 2)]
    drift = float(np.median(drifts)) if np.ptp(sound_s) >= _DRIFT_FROM_S else 0.0
    offset_s = float(np.median(lag_s - drift * sound_s))
    if abs(drift) > MAX_DRIFT or (np.abs(lag_s - drift * sound_s - offset_s) > _AGREEMENT_S).any():
        raise InputError(
            f"The lag between {sound} and the audio jumps, between {lag_s.min():.2f} and {lag_s.max():.2f} s, so one "
            "of them has a gap. Split the audio there, or give --gaze-offset."
        )
    return Alignment(offset_s, drift)


def _seek(excerpt: Real, spectrum: Complex, size: int) -> float | None:
    """The frame at which the excerpt starts, if one place is plainly the best."""
    cross = (spectrum * np.fft.rfft(excerpt.T, size, norm="ortho").conj()).sum(axis=0)
    correlation = np.fft.irfft(cross, size) * size / (np.sqrt(excerpt.size * (excerpt**2).sum()) or 1)
    peak = int(correlation.argmax())
    before, best, after = correlation.take([peak - 1, peak, peak + 1], mode="wrap")
    correlation.put(np.arange(-(near := _BANK.frames(_PEAK_S)), near + 1) + peak, 0, mode="wrap")
    if best < max(_LEAST_CORRELATION, _LEAD_OVER_NEXT * correlation.max()):
        return None
    return float(peak - size * (peak > size - len(excerpt)) + (before - after) / (2 * (before - 2 * best + after)))


def _onsets(blocks: Iterable[Real], rate: int) -> Real:
    """The change of level in each band, (frames, bands), at unit variance. It is much the same at any microphone."""
    resampler, analysis = soxr.ResampleStream(rate, _RATE, 1, quality="LQ"), Analysis(_BANK, 1)
    energies = [np.zeros((_RISE_FRAMES + 1, len(_BAND_EDGES) - 1), np.float32)]
    for block in blocks:
        spectra = analysis.push(resampler.resample_chunk(np.ascontiguousarray(block, np.float32))[:, None])[:, 0]
        energies.append(np.add.reduceat(np.abs(spectra) ** 2, _BAND_EDGES, axis=1)[:, :-1])
    energy = np.concatenate(energies)
    level = np.log(energy + 1e-4 * energy.mean(axis=0) + 1e-30)
    rise = np.clip(level[_RISE_FRAMES:] - level[:-_RISE_FRAMES], -3, 3)
    return np.asarray(rise / (rise.std(axis=0) + 1e-9))


def _mono(path: Path) -> tuple[Iterator[Real], int]:
    try:
        soundfile.info(path)
    except (soundfile.LibsndfileError, TypeError):
        return _soundtrack(path), _RATE
    reader = AudioReader(path)
    return (block.mean(axis=1) for block in reader.blocks()), reader.rate


def _soundtrack(path: Path) -> Iterator[Real]:
    """A video's sound from its first picture on, with silence in any gaps."""
    with needing_extra("video", "Reading a scene video"):
        import av
    try:
        # Opened as a file, so that a playlist under a video's name cannot make FFmpeg fetch anything.
        with path.open("rb") as file, av.open(file, "r", options={"protocol_whitelist": "none"}) as video:
            if not video.streams.audio:
                raise InputError(f"{path} has no sound. Turn the tracker's microphone on, or give --gaze-offset.")
            pictures = video.streams.video[0] if video.streams.video else None
            zero_s = float((pictures.start_time or 0) * (pictures.time_base or 0)) if pictures else 0.0
            resampler, done = av.AudioResampler("flt", "mono", _RATE), 0
            for frame in (part for whole in video.decode(audio=0) for part in resampler.resample(whole)):
                gap = 0 if frame.time is None else round((frame.time - zero_s) * _RATE) - done
                gap = min(gap, _LONGEST_GAP_S * _RATE) if abs(gap) > _AGREEMENT_S * _RATE / 2 else 0
                block = np.concatenate([np.zeros(max(gap, 0), np.float32), frame.to_ndarray()[0, max(-gap, 0) :]])
                done += len(block)
                yield np.nan_to_num(block, posinf=0, neginf=0)
    except (av.FFmpegError, OSError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"{path} is damaged, or is neither video nor audio. Give --gaze-offset instead.") from None
