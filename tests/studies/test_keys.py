"""Every input to a score is part of the key that it is stored under."""

from functools import cache

import numpy as np
import pytest
import soundfile
import tomli_w
from support import write_sofa

import gazebeam
from gazebeam.studies import fingerprints
from gazebeam.studies.plan import Plan
from gazebeam.studies.sweeps import overridden

CODE = "from parts import helper\n\ndef f(audio, rate, gaze, array, **settings):\n    return audio[:, ::2]\n"
TEXTS = {
    "mine.py": CODE,
    "twin.py": CODE.replace("::2", "1::2"),
    "parts/helper.py": "GAIN = 1\n",
    "weights.txt": "1\n",
    "models/a.txt": "1\n",
    "listed.txt": "1\n",
    "gaze.csv": "time_s,azimuth_deg\n" + "".join(f"{n / 50},{10 + n % 7}\n" for n in range(100)),
    "turns.csv": "talker,start_s,end_s\n1,1,1.5\n2,1.5,1.9\n",
    "ears.csv": "frequency_hz,left_db_hl,right_db_hl\n250,10,10\n6000,10,10\n",
}
SOUNDS = {"mics.wav": 4, "clean.wav": 2, "noise.wav": 4, "hum.wav": 1, "speech/a.wav": 1, "said.wav": 1}
SHARED = {
    "seeds": [1],
    "metrics": ["estoi"],
    "arrays": [{}],
    "audiograms": [{"audiogram": "ears.csv"}],
    "methods": [
        {
            "name": "f",
            "file": "mine.py",
            "settings": {"weights": "weights.txt", "all": "models", "more": ["listed.txt"]},
        }
    ],
}
STUDIES = {
    "scene": SHARED
    | {
        "scenes": [
            {
                "duration_s": 2,
                "speech": "speech",
                "array": "head.sofa",
                "noise": {"kind": "recorded", "file": "hum.wav"},
                "conversation": {"turns": "turns.csv"},
                "sounds": [{"kind": "file", "file": "said.wav"}],
            }
        ]
    },
    "recording": SHARED
    | {
        "recordings": [
            {"audio": "mics.wav", "reference": "clean.wav", "gaze": "gaze.csv", "noise": "noise.wav", "checks": False}
        ]
    },
    "built in": SHARED | {"methods": [{"name": "attend"}], "scenes": [{}]},
}
IN_BOTH = [
    {"metrics": ["segsnr_db"]},
    {"ears": "left"},
    {"skip_s": 0.5},
    {"arrays.1.mics": ["left-front", "left-rear"]},
    {"arrays.1.assume_built_in": True},
    {"methods.1.uses_gaze": False},
    {"methods.1.file": "twin.py"},
    {"methods.1.settings.gain": 2},
    {"audiograms": []},
    {"audiograms.1.compression_ratio": 2},
    {"audiograms.1.full_scale_db_spl": 90},
    *("mine.py", "parts/helper.py", "weights.txt", "models/a.txt", "listed.txt", "ears.csv"),
]
CHANGES = {
    "scene": [
        *IN_BOTH,
        {"seeds": [2]},
        {"listeners": [2]},
        {"scenes.1.snr_db": 3},
        {"scenes.1.listener.tracker_offset_deg": 3},
        {"scenes.1.room.t60_s": 0.3},
        *("hum.wav", "speech/a.wav", "said.wav", "turns.csv", "head.sofa"),
    ],
    "recording": [
        *IN_BOTH,
        {"recordings.1.gaze_offset": 0.1},
        {"recordings.1.gaze_bias_deg": 1},
        {"recordings.1.head_radius_m": 0.08},
        {"recordings.1.mics": "right-front,right-rear,left-front,left-rear"},
        *("mics.wav", "clean.wav", "noise.wav", "gaze.csv"),
    ],
    "built in": [{"methods.1.name": "mvdr-ml"}, {"methods.1.settings.latency_ms": 8}, {"methods.1.uses_gaze": False}],
}


def write(folder, name, version=0):
    (folder / name).parent.mkdir(exist_ok=True)
    if name in TEXTS:
        (folder / name).write_text(TEXTS[name] + "\n" * version)
    elif name in SOUNDS:
        soundfile.write(folder / name, np.random.default_rng(version).normal(0, 0.1, (32_000, SOUNDS[name])), 16_000)
    else:
        write_sofa(folder / name, gazebeam.built_in_array(radius_m=0.08 + 0.01 * version))


@pytest.fixture
def key_of(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprints, "_version", cache(fingerprints._version))
    monkeypatch.setattr(fingerprints, "_PACKAGE", tmp_path / "package")
    (tmp_path / "package").mkdir()
    for name in (*TEXTS, *SOUNDS, "head.sofa"):
        write(tmp_path, name)

    def key(study):
        (tmp_path / "study.toml").write_text(tomli_w.dumps(study))
        cell, metric = Plan(tmp_path / "study.toml").scores[-1]
        return cell.key_of(metric)

    return key


@pytest.mark.parametrize("kind", STUDIES)
def test_each_input_changes_the_key(tmp_path, key_of, kind):
    study = STUDIES[kind]
    before = key_of(study)
    assert key_of(study | {"title": "Another title", "examples": 0}) == before
    for change in CHANGES[kind]:
        if isinstance(change, str):
            write(tmp_path, change, version=1)
            previous, before = before, key_of(study)
            assert before != previous, change
        else:
            assert key_of(overridden(study, change, "")) != before, change


def test_gazebeams_code_and_its_libraries_change_the_key(tmp_path, key_of, monkeypatch):
    first = key_of(STUDIES["built in"])
    (tmp_path / "package/engine.py").write_text("")
    second = key_of(STUDIES["built in"])
    monkeypatch.setattr(fingerprints, "_version", lambda library: "0")
    assert len({first, second, key_of(STUDIES["built in"])}) == 3


def test_listeners_share_a_key_only_where_they_share_the_sound(key_of):
    for scene, shared in (
        ({}, True),
        ({"listener": {"head_turns": True}}, False),
        ({"attention": {"target": "look"}}, False),
    ):
        keys = {key_of({"listeners": [number], "methods": ["mvdr-ml"], "scenes": [scene]}) for number in (1, 2)}
        assert len(keys) == (1 if shared else 2)
