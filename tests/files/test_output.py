import json
import os
import shutil
from pathlib import Path

import pytest
from support import link

from gazebeam import InputError
from gazebeam.files.ledger import LEDGER, file_digest
from gazebeam.files.output import claiming, paths_in, refuse_overwriting, replacing


def fill(folder, files, command="simulate", inputs=(), **options):
    with claiming(folder, command, files, inputs, **options) as claim:
        for name, text in files.items():
            (claim.draft / name).write_text(text)


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != LEDGER)
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_second_run_replaces_its_own_files_and_removes_the_stale_ones(tmp_path):
    (tmp_path / "mine").write_text("mine")
    fill(tmp_path, {"other": "1"}, "demo")
    fill(tmp_path, {"a": "1", "deep/stale": "1", "edited": "1", "read": "1"})
    (tmp_path / "edited").write_text("mine")
    fill(tmp_path, {"a": "2"}, inputs=[tmp_path / "read"])
    assert contents(tmp_path) == {"mine": "mine", "other": "1", "a": "2", "edited": "mine", "read": "1"}
    fill(tmp_path, {"b": "3"}, keep_earlier=True)
    assert {"a", "b"} <= contents(tmp_path).keys()
    with claiming(tmp_path, "simulate", [], keep_earlier=True) as claim:
        claim.remove_stale(among=["a", "other", "mine"])
    assert contents(tmp_path).keys() == {"mine", "other", "b", "edited", "read"}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mine", "no record of writing"),
        ("edited", "has changed since"),
        ("link", "no record of writing"),
        ("read", "also an input"),
        ("speech/read", "also an input"),
        ("mine/below", "where a folder is needed"),
    ],
)
def test_what_may_not_be_replaced_stops_the_command_before_its_work(tmp_path, name, message):
    fill(tmp_path, {"edited": "1", "read": "1", "speech/read": "1"})
    (tmp_path / "edited").write_text("2")
    (tmp_path / "mine").write_text("mine")
    if name == "link":
        link(tmp_path / "link", "nowhere")
    before = contents(tmp_path)
    with (
        pytest.raises(InputError, match=message),
        claiming(tmp_path, "x", [name], [tmp_path / "read", tmp_path / "speech"]),
    ):
        pytest.fail("the work began")
    assert contents(tmp_path) == before


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    def overtaken():
        with claiming(tmp_path, "x", ["a", "b"]) as claim:
            for place in (claim.draft / "a", claim.draft / "b", tmp_path / "b"):
                place.write_text(place.parent.name)

    with pytest.raises(InputError, match="no record"):
        overtaken()
    assert contents(tmp_path) == {"b": tmp_path.name}


def test_an_interrupted_run_leaves_only_what_it_published(tmp_path):
    def interrupted(folder, published):
        with claiming(folder, "batch", ["a", "b"]) as claim:
            for name in "ab":
                (claim.draft / name).write_text("1")
            claim.publish(published)
            raise KeyboardInterrupt

    for folder, published in (("new/empty", []), ("begun", ["a"])):
        with pytest.raises(KeyboardInterrupt):
            interrupted(tmp_path / folder, published)
    assert (contents(tmp_path), (tmp_path / "new").exists()) == ({"begun/a": "1"}, False)
    fill(tmp_path / "begun", {"a": "2"})


def test_a_copied_folder_with_a_torn_record_still_serves_and_reaches_nothing_outside(tmp_path):
    fill(tmp_path / "first", {"a": "1"})
    shutil.copytree(tmp_path / "first", tmp_path / "copy")
    (tmp_path / "outside").write_text("mine")
    entry = {"file": "../outside", "sha256": file_digest(tmp_path / "outside"), "command": "simulate"}
    with (tmp_path / "copy" / LEDGER).open("a") as ledger:
        ledger.write(f'\n{json.dumps(entry)}\n{{"file": "b", "sha')
    for text in "23":
        fill(tmp_path / "copy", {"a": text})
    assert contents(tmp_path) == {"first/a": "1", "copy/a": "3", "outside": "mine"}


def test_paths_are_found_at_any_depth(tmp_path):
    assert list(paths_in({"a": "text", "b": ({"file": tmp_path}, None)})) == [tmp_path]


def test_a_locked_file_stops_the_command_before_its_work(tmp_path, lock):
    fill(tmp_path, {"a": "1"})
    release = lock(tmp_path / "a")
    with pytest.raises(InputError, match="locked by another program"), claiming(tmp_path, "simulate", ["a"]):
        pytest.fail("the work began")
    with pytest.raises(InputError, match="locked by another program"):
        refuse_overwriting([tmp_path / "a"], [])
    release()
    fill(tmp_path, {"a": "2"})
    assert contents(tmp_path) == {"a": "2"}


def test_a_file_that_gets_locked_during_the_work_costs_none_of_it(tmp_path, lock):
    fill(tmp_path, {"a.csv": "1", "b.csv": "1"})
    (tmp_path / "a-new-1.csv").write_text("mine")
    release = []

    def work():
        with claiming(tmp_path, "simulate", ["a.csv", "b.csv"]) as claim:
            for name in ("a.csv", "b.csv"):
                (claim.draft / name).write_text("2")
            release.append(lock(tmp_path / "a.csv"))

    with pytest.raises(InputError, match=r"the new file is a-new-2\.csv"):
        work()
    assert contents(tmp_path) == {"a.csv": "1", "a-new-1.csv": "mine", "a-new-2.csv": "2", "b.csv": "2"}
    release[0]()
    (tmp_path / "a-new-2.csv").replace(tmp_path / "a.csv")  # the remedy leaves a folder that can be filled again
    fill(tmp_path, {"a.csv": "3"})
    assert contents(tmp_path) == {"a.csv": "3", "a-new-1.csv": "mine"}


def test_a_lock_of_a_moment_is_waited_for(tmp_path, lock, monkeypatch):
    (tmp_path / "a").write_text("1")
    release = lock(tmp_path / "a")
    monkeypatch.setattr("gazebeam.files.drafts._PAUSES_S", [1])
    monkeypatch.setattr("time.sleep", lambda pause_s: pause_s and release())
    with replacing(tmp_path / "a") as draft:
        draft.write_text("2")
    assert contents(tmp_path) == {"a": "2"}


def test_a_locked_file_of_an_earlier_run_stays_with_a_warning(tmp_path, lock, caplog):
    fill(tmp_path, {"a": "1"})
    lock(tmp_path / "a")
    fill(tmp_path, {"b": "2"})
    assert (contents(tmp_path), "earlier run" in caplog.text) == ({"a": "1", "b": "2"}, True)


def test_drafts_are_private_except_where_the_results_would_stay_so(tmp_path, monkeypatch):
    modes, mkdir = [], os.mkdir
    monkeypatch.setattr("os.mkdir", lambda path, mode: modes.append(mode) or mkdir(path, mode))
    with replacing(tmp_path / "a") as draft:
        draft.touch()
    assert (modes == [0o700]) == (os.name != "nt")  # this mode gives a folder on Windows an owner-only ACL
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


def test_files_on_a_drive_without_file_numbers_are_told_apart_by_name(tmp_path, monkeypatch):
    for name in "ab":
        (tmp_path / name).touch()
    stat = Path.stat
    monkeypatch.setattr(Path, "stat", lambda path, **how: os.stat_result((stat(path)[0], 0, *stat(path)[2:])))
    refuse_overwriting([tmp_path / "a"], [tmp_path / "b"])
    with pytest.raises(InputError, match="also an input"):
        refuse_overwriting([tmp_path / "a"], [tmp_path / "a"])
