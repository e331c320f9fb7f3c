import csv

import pytest


def summary(folder):
    with (folder / "summary.csv").open() as file:
        return {(row["method"], int(row["mics"]), row["metric"]): row for row in csv.DictReader(file)}


def test_conversation_is_an_ordinary_study_beside_the_thesiss_numbers(command, tmp_path):
    assert command("reproduce", "conversation", "-o", "out", "--quick", "--jobs", 1)[0] == 0
    rows = summary(tmp_path / "out")
    assert (len(rows), rows["bayes-gaze-prior", 4, "estoi"]["paper"]) == (42, "0.481")
    ideal, gazed, noisy = (
        float(rows[name, 4, "estoi"]["value"]) for name in ("mvdr-ideal", "bayes-gaze-prior", "noisy")
    )
    assert ideal > gazed > noisy
    assert "listeners are simulated" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "168 of 168 scores are already" in command("evaluate", "out/study.toml", "-o", "out")[2]


def test_feasibility_draws_its_figures(command, tmp_path):
    assert command("reproduce", "feasibility", "-o", "out", "--quick", "--jobs", 1)[0] == 0
    rows = summary(tmp_path / "out")
    assert float(rows["mvdr-gaze", 4, "estoi"]["value"]) > float(rows["mvdr-fixed", 4, "estoi"]["value"])
    assert sorted(file.stem for file in (tmp_path / "out").glob("*.png")) == [f"figure-5.{n}" for n in range(2, 8)]


def test_directionality_gives_table_1(command, tmp_path):
    assert command("reproduce", "directionality", "-o", "out", "--quick", "--jobs", 1)[0] == 0
    row = summary(tmp_path / "out")["wiener-dir", 4, "delta_siw_snr_db"]
    assert float(row["value"]) == pytest.approx(float(row["paper"]), abs=2)
    assert "wiener-dir, shipped" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
