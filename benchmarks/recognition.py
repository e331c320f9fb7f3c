"""Word error rates of whisper-base on the scenes of studies/attend.toml. Needs torch, transformers and jiwer.

The scenes have no transcripts, so the reference is model-labelled: it is the recogniser's reading of the clean target.
"""

from collections import defaultdict
from pathlib import Path

import jiwer
import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor

import gazebeam
from gazebeam.files.toml import read_toml
from gazebeam.scenes.settings import read_scene

STUDIES = Path(__file__).parent / "studies"
MODEL = "openai/whisper-base"
SEEDS = range(501, 511)  # more than the study has, since a scene holds few words
WORDS = jiwer.Compose([jiwer.ToLowerCase(), jiwer.RemovePunctuation(), jiwer.RemoveMultipleSpaces(), jiwer.Strip()])


def main() -> None:
    study, settings = read_toml(STUDIES / "attend.toml"), read_scene(STUDIES / "fresh.toml")
    processor, model = WhisperProcessor.from_pretrained(MODEL), WhisperForConditionalGeneration.from_pretrained(MODEL)
    texts = defaultdict(list)
    for seed in SEEDS:
        whole = gazebeam.simulate(settings.model_copy(update={"seed": seed}))
        sounds = {"clean": whole.target, "noisy": whole.mixture}
        for scene in (whole.select(tuple(entry.get("mics", whole.array.mics))) for entry in study["arrays"]):
            for method in study["methods"]:
                out = gazebeam.enhance(scene.mixture, 16_000, gaze=scene.gaze, array=scene.array, method=method)
                sounds[f"{method}, {len(scene.array.mics)} mics"] = out
        left = [0.05 * sound[:, 0] / sound[:, 0].std() for sound in sounds.values()]
        features = processor(left, sampling_rate=16_000, return_tensors="pt").input_features
        with torch.no_grad():
            tokens = model.generate(features, language="en", task="transcribe", max_new_tokens=70)
        for name, text in zip(sounds, processor.batch_decode(tokens, skip_special_tokens=True), strict=True):
            texts[name].append(WORDS(text))
    reference = texts.pop("clean")
    print(f"{sum(len(text.split()) for text in reference)} words")
    for name, heard in texts.items():
        print(f"{name:28}{jiwer.wer(reference, heard):6.0%}")


if __name__ == "__main__":
    main()
