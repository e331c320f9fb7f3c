"""Both reports in a real browser. These tests need chromium and chromedriver on the path."""

import os
import shutil

import numpy as np
import pytest

from gazebeam.engine import Steps
from gazebeam.report.comparisons import summarise
from gazebeam.report.recording import RecordingReport
from gazebeam.report.results import Condition, Example, Results, Score
from gazebeam.report.sound import encode_example
from gazebeam.report.study import study_page

webdriver = pytest.importorskip("selenium.webdriver", reason="selenium is not installed")
pytestmark = pytest.mark.skipif(
    not (shutil.which("chromium") and shutil.which("chromedriver")), reason="chromium is not installed"
)
Keys = webdriver.Keys

RATE = 16_000
PHONE_PX = 420
LONG_NAME = "<i>" + "a_very_long_name_without_a_space" * 3
QUIET = ("headless", "disable-gpu", "disable-quic", "no-first-run", "mute-audio", "disable-sync")
OFFLINE = ("disable-background-networking", "disable-component-update")


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0  # who cannot start chromium with its sandbox
    for flag in QUIET + OFFLINE + ("no-sandbox",) * as_root:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        screen = {"width": PHONE_PX, "height": 1000, "deviceScaleFactor": 1, "mobile": False}
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        yield driver


def recording_report(path, duration_s):
    noise = np.random.default_rng(0).normal(0, 0.05, (duration_s * RATE, 2))
    report = RecordingReport(RATE, 2, len(noise), np.array([-30.0, 30]))
    report.before.hear(noise)
    report.after.hear(noise * [0.5, 0.1])
    time_s = np.arange(0, duration_s, 0.01)
    angle_deg = 30 * np.sign(np.sin(time_s))
    report.note(Steps(time_s, angle_deg, angle_deg, np.full((len(time_s), 2), 0.5), np.array([-30.0, 30]), 0 * time_s))
    report.page(LONG_NAME, {"Settings": LONG_NAME}, [LONG_NAME]).write(path)
    return path


@pytest.fixture(scope="module")
def ten_seconds(tmp_path_factory):
    return recording_report(tmp_path_factory.mktemp("report") / "report.html", 10)


def wait_for(browser, condition):
    from selenium.webdriver.support.wait import WebDriverWait

    WebDriverWait(browser, 60, 0.02).until(lambda _: browser.execute_script(f"return {condition}"))


def visit(browser, path):
    browser.get(path.as_uri())
    wait_for(browser, "[...document.querySelectorAll('audio')].every(sound => sound.readyState > 0)")
    assert browser.get_log("browser") == []


def sounds(browser, field):
    return browser.execute_script(f"return [...document.querySelectorAll('audio')].map(sound => sound.{field})")


def click_at(browser, share):
    """On the last plot. Returns how far the playhead then is from the click, in pixels."""
    plot = browser.find_elements("css selector", ".plot")[-1]
    box = plot.rect
    webdriver.ActionChains(browser, 0).move_to_element_with_offset(
        plot, (share - 0.5) * box["width"], 0
    ).click().perform()
    return browser.find_element("css selector", ".playhead").rect["x"] - (box["x"] + share * box["width"])


def press(browser, *keys):
    webdriver.ActionChains(browser, 0).send_keys(*keys).perform()


def overflowing(browser):
    """What sticks out of the screen, apart from the contents of boxes that scroll or clip."""
    return browser.execute_script(
        """const width = document.documentElement.clientWidth;
        const outside = [...document.body.querySelectorAll(":not(.table *, .data *)")].filter((element) => {
          const box = element.getBoundingClientRect();
          return box.left < 0 || box.right > width;
        });
        return [innerWidth, document.documentElement.scrollWidth - width, outside.map((element) => element.tagName)]"""
    )


def test_a_click_seeks_and_the_switch_keeps_its_place(browser, ten_seconds):
    visit(browser, ten_seconds)
    assert overflowing(browser) == [PHONE_PX, 0, []]
    assert len({(plot.rect["x"], plot.rect["width"]) for plot in browser.find_elements("css selector", ".plot")}) == 1
    assert abs(click_at(browser, 0.3)) <= 3
    after = browser.find_element("xpath", "//label[contains(., 'After')]")
    after.click()
    assert (sounds(browser, "currentTime"), sounds(browser, "paused")) == (pytest.approx([3, 3], abs=0.1), [True, True])
    browser.execute_script("document.querySelectorAll('audio').forEach(sound => sound.playbackRate = 0.1)")
    browser.find_element("css selector", "button").click()
    wait_for(browser, "document.querySelector('.seek').ariaValueNow > 3.11")
    assert sounds(browser, "paused") == [True, False]
    browser.find_element("xpath", "//label[contains(., 'Before')]").click()
    assert sounds(browser, "paused") == [False, True]
    before_s, after_s = sounds(browser, "currentTime")
    assert 3.1 < after_s <= before_s + 1e-3 < after_s + 1


def test_the_player_works_from_the_keyboard(browser, ten_seconds):
    visit(browser, ten_seconds)
    press(browser, Keys.TAB, Keys.TAB, Keys.TAB, Keys.PAGE_UP, Keys.ARROW_LEFT)
    assert sounds(browser, "currentTime") == [4, 0]
    press(browser, "s", Keys.ARROW_RIGHT)
    assert sounds(browser, "currentTime") == [4, 5]
    press(browser, Keys.SPACE)
    assert sounds(browser, "paused") == [True, False]


def test_a_long_recording_plays_the_excerpt_nearest_to_the_click(browser, tmp_path, monkeypatch):
    monkeypatch.setattr("gazebeam.report.digests._EXCERPT_S", 1)
    visit(browser, recording_report(tmp_path / "report.html", 11))  # the excerpts start at 0, 5 and 10 s
    assert abs(click_at(browser, 5.5 / 11)) <= 3
    assert sounds(browser, "currentTime")[0] == pytest.approx(1.5, abs=0.1)
    click_at(browser, 9 / 11)
    assert float(browser.find_element("css selector", ".seek").get_attribute("aria-valuenow")) == 10


def test_a_studys_report_fits_a_phone_and_its_tables_scroll_from_the_keyboard(browser, tmp_path):
    rng = np.random.default_rng(0)
    conditions = [Condition("s", {"snr_db": snr}, "a", 4, "h", "v", trial, 1) for snr in range(4) for trial in (1, 2)]
    scores = [Score(one, method, "estoi", rng.random()) for one in conditions for method in ("noisy", LONG_NAME)]
    examples = [Example(conditions[0], LONG_NAME, encode_example(rng.normal(0, 0.1, (RATE, 2)), RATE, 1))]
    (tmp_path / "figures").mkdir()
    page = study_page(Results(LONG_NAME, "", scores, (), examples, [LONG_NAME]), summarise(scores, ()), tmp_path)
    page.write(tmp_path / "report.html")
    visit(browser, tmp_path / "report.html")
    assert overflowing(browser) == [PHONE_PX, 0, []]
    assert browser.execute_script("return document.querySelector('img').naturalWidth") > PHONE_PX
    press(browser, Keys.TAB, Keys.TAB, Keys.ARROW_RIGHT)
    wait_for(browser, "document.querySelector('.table').scrollLeft > 0")
