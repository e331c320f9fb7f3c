import pytest

import gazebeam
from gazebeam.files.manifests import read_manifest
from gazebeam.gaze.turns import read_turns, talkers_in_order

KEYS = ["audio", "gaze", "gaze_offset", "mics", "audiogram", "output"]


def saved(tmp_path, text, encoding="utf-8"):
    (tmp_path / "table.csv").write_text(text, encoding=encoding, newline="")
    return tmp_path / "table.csv"


def audio_of(path):
    return [cells["audio"] for _, cells in read_manifest(path, "audio", KEYS)]


def test_a_manifests_row_is_kept_whatever_its_label(tmp_path, caplog):
    text = "participant,audio\n# 3,a.wav\nTotal,b.wav\n# pilots, for now\nSum,c.wav\nTotal,3\n"
    assert (audio_of(saved(tmp_path, text)), caplog.text) == (["a.wav", "b.wav", "c.wav"], "")


def test_a_file_may_be_named_like_a_comment(tmp_path, caplog):
    (tmp_path / "# 3.wav").touch()
    assert audio_of(saved(tmp_path, "audio\n# 3.wav\n# second day\n# gone.wav\n")) == ["# 3.wav"]
    assert ["line 4" in record.message for record in caplog.records] == [True]


@pytest.mark.parametrize(
    ("column", "key"),
    [
        ("gaze_file", "gaze"),
        ("Offset (s)", "gaze_offset"),
        ("audiogram_path", "audiogram"),
        ("mic", "mics"),
        ("out", "output"),
    ],
)
def test_a_column_that_is_meant_as_an_option_stops_the_run(tmp_path, column, key):
    with pytest.raises(gazebeam.InputError, match=f"Did you mean '{key}'"):
        audio_of(saved(tmp_path, f"audio,{column}\na.wav,1\n"))


def test_other_columns_are_named_as_unused(tmp_path, caplog):
    assert audio_of(saved(tmp_path, "audio,eyes,note_offset\na.wav,b.csv,1\n")) == ["a.wav"]
    assert caplog.records[0].message.endswith("not used: eyes.")


def test_names_and_paths_must_be_utf_8_but_notes_need_not(tmp_path):
    assert audio_of(saved(tmp_path, "audio,note\na.wav,Zoë\n", "cp1252")) == ["a.wav"]
    with pytest.raises(gazebeam.InputError, match=r"line 2.*not UTF-8"):
        audio_of(saved(tmp_path, "audio\nZoë.wav\n", "cp1252"))
    with pytest.raises(gazebeam.InputError, match=r"line 2.*not UTF-8"):
        read_turns(saved(tmp_path, "talker,start_s,end_s\nZoë,0,1\nZoé,1,2\n", "cp1252"))


def test_talkers_keep_their_turns_and_are_in_alphabetical_order(tmp_path):
    names = ["Sum", "# 3", "Zoë", "P10", "P2", "Émile", "wearer", "Bartholomew"]
    rows = "".join(f"{name},{n},{n + 1}\n" for n, name in enumerate(names))
    turns = read_turns(saved(tmp_path, f"talker,start_s,end_s\n# first day\n{rows}Total,28,36\n"))
    assert talkers_in_order(turns) == ["# 3", "bartholomew", "émile", "p2", "p10", "sum", "zoë"]
    with pytest.raises(gazebeam.InputError, match="Did you mean 'azimuth_deg'"):
        read_turns(saved(tmp_path, "talker,start_s,end_s,azimuth\na,0,1,30\n"))
