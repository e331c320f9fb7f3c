import json

import numpy as np
import pytest
from support import SHARED, needs_shared

from gazebeam import InputError
from gazebeam.hearing.audiogram import read_audiogram
from gazebeam.hearing.prescription import FREQUENCIES_HZ, nal_rp_db

HZ, LEFT, RIGHT = [250, 1000, 1500, 4000], [10, 25, 37.5, 110], [0, -5, 20, 45]
CLARITY = {"name": "L1", "audiogram_cfs": HZ, "audiogram_levels_l": LEFT, "audiogram_levels_r": RIGHT}


def read(tmp_path, text, ear="left", listener=None):
    path = tmp_path / ("listeners.json" if text.startswith("{") else "ears.csv")
    path.write_text(text, encoding="utf-8")
    return [values.tolist() for values in read_audiogram(path, ear, listener)]


@pytest.mark.parametrize(
    "text",
    [
        "frequency_hz,left_db_hl,right_db_hl\n4000,110,45\n250,10,0\n500,,n/a\n1000,25,-5\n1500,37.5,20\n",
        *(
            f"frequency_hz,left_db_hl,right_db_hl\n250,10,0\n1000,25,-5\n1500,37.5,20\n4000,{cell},45\n"
            for cell in ("110+", ">110", "110 NR", "nr110", "≥ 110")
        ),
        "ear,250,500,1000,1500,4000\nright,0,,-5,20,45\nleft,10,,25,37.5,110+\n",
        "Visit of 3 May\nID;Ear;250 Hz;1 kHz;1,5 kHz;4k;Notes\n7;L;10;25;37,5;110;tired\n7;R;0;-5;20;45;\n",
        "Frequency (Hz)\t250\t1000\t1500\t4000\nLeft (dB HL)\t10\t25\t37.5\t110\nRight ear\t0\t-5\t20\t45\n",
        ",250,1000,1500,4000\nleft,10,25,37.5,110\nright,0,-5,20,45\n",
        "ear;250;1.000;1.500;4.000\nleft;10;25;37,5;110\nright;0;-5;20;45\n",
        json.dumps({"L1": CLARITY}),
    ],
)
def test_every_layout_gives_the_same_thresholds(tmp_path, text, caplog):
    assert read(tmp_path, text) == [HZ, LEFT]
    assert read(tmp_path, text, "right") == [HZ, RIGHT]
    assert not caplog.text


def test_no_response_without_a_level_counts_as_the_worst_stated_level_and_says_so(tmp_path, caplog):
    text = "frequency_hz,left_db_hl\n500,70\n1000,40\n2000,NR\n4000,no response\n"
    assert read(tmp_path, text) == [[500, 1000, 2000, 4000], [70, 40, 70, 70]]
    assert "no response at 2000, 4000 Hz. That counts as 70 dB HL" in caplog.text


def test_a_column_of_numbers_next_to_the_frequencies_is_named_as_unused(tmp_path, caplog):
    assert read(tmp_path, "age,ear,500,1000,PTA,,\n71,left,10,20,15,,\n") == [[500, 1000], [10, 20]]
    assert ["'PTA' is no frequency" in record.message for record in caplog.records] == [True]


def test_one_of_several_listeners_must_be_named(tmp_path):
    text = json.dumps({"L0": CLARITY | {"audiogram_levels_l": RIGHT}, "L1": CLARITY})
    assert read(tmp_path, text, listener="L1") == [HZ, LEFT]
    with pytest.raises(InputError, match="--audiogram-listener"):
        read(tmp_path, text)
    with pytest.raises(InputError, match="no listener 'L7'"):
        read(tmp_path, text, listener="L7")
    with pytest.raises(InputError, match="is a table"):
        read(tmp_path, "frequency_hz,left_db_hl\n500,70\n1000,40\n", listener="L1")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frequency_hz,left_db_hl\n0.25,10\n1,10", "line 2: 0.25 is .* no audiometric frequency"),
        ("frequency_hz,left_db_hl\n250,10\n250,20", "line 3: 250 is repeated"),
        ("frequency_hz,left_db_hl\n250,-40\n500,-40", "A loss is a positive number"),
        ("frequency_hz,left_db_hl\n250,10\n500,", "two or more"),
        ("frequency_hz,left_db_hl\n250,NR\n500,NR", "highest level tried"),
        ("frequency_hz,right_db_hl\n250,10\n500,10", "left_db_hl"),
        ("hz,loss\n500,10\n1000,10", "is no audiogram"),
        ("ear,500,1000\nleft,10,20\nleft,30,40", "2 rows for the left ear"),
        ("ear,500,1000\nright,10,20", "0 rows for the left ear"),
        ("ear,500,1000,2000 masked\nleft,10,20,30", "column '2000 masked'"),
        ("ear,500,1000,OOOO,4000\nleft,10,20,65,30", "column 4 holds '65', but its title 'OOOO'"),
        (",500,1000,\nleft,10,20,NR", "column 4 holds 'NR'"),
        ("ear,500,#DIV/0!,2000\nleft,10,20,30", "column '#DIV/0!'"),
        ("ear,frequency,level\nleft,500,20", "is no audiogram"),
        ("ear,#REF!,500,1000\nleft,10,20,30", "column 2 holds '10'"),
        ("frequency_hz,left_db_hl\n500,\n3000,70\n4000,80", "no level below 3000 Hz"),
        ('{"L1": {"audiogram_cfs": [250]}}', "audiogram_levels_l"),
        (json.dumps({"L1": CLARITY | {"audiogram_levels_l": [1, 2]}}), "a level for each"),
    ],
)
def test_a_doubtful_audiogram_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


@needs_shared
@pytest.mark.parametrize(("name", "hz", "gain_db"), [("notch", 3000, 20.4), ("no-response", 4000, 19.0)])
def test_the_reported_audiograms(name, hz, gain_db):
    gains_db = nal_rp_db(read_audiogram(SHARED.parent / "cases" / f"audiogram-{name}.csv", "left"))
    assert np.interp(hz, FREQUENCIES_HZ, gains_db) == pytest.approx(gain_db)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("ears.csv", "frequency_hz,left_db_hl,right_db_hl\n250,40,0\n6000,40,0\n"),
        ("ears.csv", "ear,250,1000,6000\nleft,40,40,40\nright,0,0,0\n"),
        (
            "ears.json",
            '{"L1": {"audiogram_cfs": [250, 6000], "audiogram_levels_l": [40, 40], "audiogram_levels_r": [0, 0]}}',
        ),
    ],
)
def test_inspect_shows_the_prescribed_gains(command, tmp_path, name, text):
    (tmp_path / name).write_text(text)
    facts = json.loads(command("inspect", name, "--json")[1])
    at_1_khz = facts["frequency_hz"].index(1000)
    assert (facts["left_db_hl"][at_1_khz], facts["left_gain_db"][at_1_khz]) == (40, 19.4)  # 0.05·120 + 0.31·40 + 1
    assert not any(facts["right_gain_db"])
