"""Synthesise the built-in voices with Piper.

    pip install piper-tts huggingface_hub soundfile
    python tools/make_voices.py src/gazebeam/scenes/voices

Piper samples its prosody, so each run gives slightly different clips.
"""

import sys
from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from piper import PiperVoice

SENTENCE_GAP_S = 0.12
SCRIPTS = {
    "en/en_US/ljspeech/medium/en_US-ljspeech-medium": (
        "We took the early ferry because the forecast promised wind by noon. "
        "My sister had packed six sandwiches and forgotten the map. "
        "From the harbour, a gravel path climbs past the old lighthouse. "
        "You can see three islands from the top, if the haze lifts. "
        "Nobody told us that the only shop closes on Thursdays. "
        "So we shared a bag of plums with a very patient fisherman. "
        "He said the seals come back each autumn to the same flat rock. "
        "I would go again tomorrow, but with thicker socks."
    ),
    "en/en_US/john/medium/en_US-john-medium": (
        "The kitchen was supposed to be finished before the end of March. "
        "Then we lifted the floor and found a pipe that leads nowhere. "
        "The plumber looked at it for a while and asked for coffee. "
        "Since then we have cooked every meal on a camping stove. "
        "The children think it is the best thing that ever happened. "
        "I have chosen green tiles, though I may change my mind. "
        "Come round in June, and judge the shelves for yourself. "
        "Just do not lean on the one beside the window."
    ),
    "en/en_GB/cori/high/en_GB-cori-high": (
        "Our choir meets above the library, where the heating never works. "
        "This year we are learning a piece with eleven separate parts. "
        "The tenors usually arrive late and blame the number nine bus. "
        "Last week a pigeon walked in during the quietest passage. "
        "The conductor carried on as though she had invited it. "
        "Tickets are five pounds, which includes a slice of ginger cake. "
        "Bring a cushion, because the benches are extremely hard. "
        "We should be finished well before the last train leaves."
    ),
}


def main(folder: Path) -> None:
    for model, script in SCRIPTS.items():
        weights, config = (hf_hub_download("rhasspy/piper-voices", model + end) for end in (".onnx", ".onnx.json"))
        voice = PiperVoice.load(weights, config)
        rate = voice.config.sample_rate
        gap = round(SENTENCE_GAP_S * rate)
        speech = np.concatenate([np.pad(part.audio_float_array, (0, gap)) for part in voice.synthesize(script)])
        soundfile.write(folder / f"{model.split('/')[2]}.ogg", 0.5 * speech, rate, compression_level=0.2)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
