"""Woodruff and Wang's experiment, and how the estimators carry over to another head and room."""

import math
from itertools import islice, product
from pathlib import Path

import numpy as np

from gazebeam.arrays.array import DEFAULT_MICS, Array
from gazebeam.arrays.sofa import read_array
from gazebeam.arrays.sphere import built_in_array
from gazebeam.errors import InputError
from gazebeam.methods.snr import four_mics
from gazebeam.report.results import Condition, Results, write_results
from gazebeam.report.study import opening
from gazebeam.scenes.settings import Room
from gazebeam.scenes.speech import Speech, speech_name
from gazebeam.studies.reproductions.common import SUBSTITUTES, Reproduction, write_summary
from gazebeam.studies.reproductions.directionality_results import (
    AZIMUTHS_DEG,
    FIGURE,
    LABELS,
    SHIPPED,
    TABLE_1,
    Tested,
    add_figure_1,
    add_rooms_table,
    add_table_1,
    summary_rows,
)
from gazebeam.studies.reproductions.post_filters import BETAS, Sweep, sweep_beta
from gazebeam.studies.runner import REPORT, RESULTS
from gazebeam.training.directionality import MIXTURES, STEPS, train_estimators
from gazebeam.training.mixtures import DIRECT_S, PAPER_ROOM, PAPER_SNRS_DB, Recipe

_MODEL = "estimators.npz"
_SMALL_ROOM = Room(size_m=(6, 4.6, 2.6), t60_s=0.35, listener_m=(2.6, 2.1, 1.2), direct_s=DIRECT_S)
_PAPER, _SMALL, _TRAINING = "the paper's room", "a small room", "training mixtures"
_TEST_SEEDS_FROM = 100_000
_REPEATS = 20  # of each azimuth and SNR in the paper's room; the small room gets a quarter as many
_QUICK_MIXTURES, _QUICK_STEPS = 8, 200
_TRAINING_SHARE = 1 / 3  # of the progress bar


def reproduce(job: Reproduction) -> None:
    with job.filling([_MODEL], [FIGURE]) as draft:
        array = read_array(job.array) if job.array else built_in_array()
        four_mics(array)
        learned, heard = _talkers(job)
        training = _train(job, array, learned, draft / _MODEL)
        repeats = 1 if job.quick else _REPEATS
        sets = {
            _PAPER: _test_recipes(job, array, heard, PAPER_ROOM, repeats),
            _SMALL: _test_recipes(job, array, heard, _SMALL_ROOM, math.ceil(repeats / 4)),
            _TRAINING: training[: len(training) // 4],  # on which β is also picked
        }
        note = (
            f"{SUBSTITUTES} The room is simulated. The estimators were trained on this head in this room, with "
            f"{len(learned.voices)} talkers who are not among the {len(heard.voices)} of the test."
        )
        _write(_test(job, sets, draft / _MODEL, array.name), note, draft)


def _talkers(job: Reproduction) -> tuple[Speech, Speech]:
    """Those to train on, and other ones to test with."""
    heard = Speech.find(job.speech)
    if job.train_speech:
        learned = Speech.find(job.train_speech)
        trained_on = {file.resolve() for voice in learned.voices for file in voice.files}
        if any(file.resolve() in trained_on for voice in heard.voices for file in voice.files):
            raise InputError("--train-speech and --speech share files. Train on other talkers, or leave it out.")
        return learned, heard
    if len(heard.voices) < 2:
        raise InputError("Training and testing need different talkers. Add some to --speech, or give --train-speech.")
    return Speech(heard.voices[1::2]), Speech(heard.voices[::2])


def _train(job: Reproduction, array: Array, speech: Speech, model: Path) -> list[Recipe]:
    """Write the estimators, and return the mixtures that they were trained on."""
    mixtures, steps = (_QUICK_MIXTURES, _QUICK_STEPS) if job.quick else (MIXTURES, STEPS)
    recipes = [Recipe(seed, speech, array, PAPER_ROOM) for seed in range(mixtures)]
    made = {"head": array.name, "speech": speech_name(job.train_speech or job.speech), "rooms": _PAPER}
    estimators = train_estimators(
        recipes, made, job.workers, steps=steps, on_progress=lambda share: job.on_progress(_TRAINING_SHARE * share)
    )
    estimators.write(model)
    return recipes


def _test_recipes(job: Reproduction, array: Array, speech: Speech, room: Room, repeats: int) -> list[Recipe]:
    snrs_db = PAPER_SNRS_DB[1:2] if job.quick else PAPER_SNRS_DB
    cases = list(product(AZIMUTHS_DEG, snrs_db)) * repeats
    return [
        Recipe(seed, speech, array, room, azimuth_deg, snr_db)
        for seed, (azimuth_deg, snr_db) in enumerate(cases, _TEST_SEEDS_FROM)
    ]


def _test(job: Reproduction, sets: dict[str, list[Recipe]], model: Path, head: str) -> dict[str, Tested]:
    """All sets go to the workers together, and their results are then sorted back."""
    methods: list[tuple[str, Path | None]] = [(name, model) for name in TABLE_1]
    methods += [(name, None) for name in SHIPPED.values()]
    recipes = [recipe for own in sets.values() for recipe in own]
    sweeps = [Sweep(number, recipe, methods) for number, recipe in enumerate(recipes)]
    done = []
    for swept in job.workers.run(sweep_beta, sweeps):
        done.append(swept)
        job.on_progress(_TRAINING_SHARE + (1 - _TRAINING_SHARE) * len(done) / len(sweeps))
    in_order = iter(sorted(done, key=lambda swept: swept.number))
    tested = {}
    for name, own in sets.items():
        speech = speech_name(job.train_speech if name == _TRAINING and job.train_speech else job.speech)
        conditions = [_condition(name, recipe, head, speech) for recipe in own]
        _, gain_db, removed = zip(*islice(in_order, len(own)), strict=True)
        tested[name] = Tested(conditions, np.array(gain_db), np.array(removed))
    return tested


def _condition(name: str, recipe: Recipe, head: str, speech: str) -> Condition:
    swept = {"azimuth_deg": recipe.azimuth_deg, "snr_db": recipe.snr_db}
    mics = len(DEFAULT_MICS)
    return Condition(name, swept, f"{mics} mics", mics, head, speech, trial=recipe.seed, listener=None)


def _write(tested: dict[str, Tested], note: str, folder: Path) -> None:
    scores = [
        score for own, label, beta in product(tested.values(), LABELS, BETAS) for score in own.scores(label, beta)
    ]
    write_results(folder / RESULTS, scores)
    write_summary(folder, summary_rows(tested[_PAPER]))
    page = opening(Results("Directionality-based enhancement (Woodruff and Wang)", note, scores))
    add_table_1(page, tested[_PAPER], tested[_TRAINING])
    page.heading("Other heads and rooms")
    page.paragraph(
        "The shipped estimators were trained on synthetic heads in random rooms, and have met neither this head nor "
        f"these rooms. The small room is {' × '.join(f'{side:g}' for side in _SMALL_ROOM.size_m)} m with a T60 of "
        f"{_SMALL_ROOM.t60_s} s, and its interferers stand at the walls."
    )
    add_rooms_table(page, {name: tested[name] for name in (_PAPER, _SMALL)})
    add_figure_1(page, tested[_PAPER], folder)
    page.write(folder / REPORT)
