"""The page in Chromium at a phone's size, against the real daemon."""

import json
import re
import subprocess

import numpy as np
import pytest
from playwright.sync_api import expect

from awrad import shipped
from awrad.link import pairing
from awrad.link.broker import free_port
from device import PHONE, Device, chromium
from support import awrad, listens, running, wait_for, write

pytestmark = pytest.mark.system
expect.set_options(timeout=60_000)

MARKUP = "<img src=x onerror=alert(1)>/+#"
WATCH = """() => {
  window.lit = [];
  window.coloured = new Set();
  const watch = () => {
    const now = document.querySelector(".now"), index = [...document.querySelectorAll(".word")].indexOf(now);
    if (now && lit.at(-1) !== index) lit.push(index);
    for (const range of CSS.highlights.get("letters")) coloured.add(`${index} ${range.endOffset}`);
  };
  new MutationObserver(watch).observe(document.getElementById("text"), { attributes: true, subtree: true });
  setInterval(watch, 20);
}"""
SHADES = """() => {
  const ink = getComputedStyle(document.body).color;
  return [0, 5, 14].map((index) => {
    const word = document.querySelectorAll(".word")[index], colour = getComputedStyle(word).color;
    return !word.checkVisibility() ? "absent" : colour === ink ? "ink" : colour.endsWith(", 0)") ? "hidden" : "dim";
  }).join(" ");
}"""
MODES = {
    "fade": "ink dim dim",
    "reveal": "ink hidden hidden",
    "spotlight": "dim dim dim",
    "isolate": "hidden hidden hidden",
    "consume": "hidden dim dim",
    "segment": "absent dim absent",
}


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    contexts, faults = [], []

    def visit(link, **options):
        contexts.append(browser.new_context(**PHONE | options))
        page = contexts[-1].new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.on("request", lambda r: re.match(r"http://127\.0\.0\.1:\d+/[^?]*$|file:|data:", r.url) or faults.append(r))
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog))
        page.goto(link)
        return page

    yield visit
    for context in contexts:
        context.close()
    assert not faults


@pytest.fixture
def ikhlas(demo):
    """The audio of its four verses."""
    segments = json.loads(awrad("align", shipped.DEMO).stdout)["segments"][-4:]
    return np.split(demo, [round(16000 * (segment["time_from"] - 0.2)) for segment in segments])[1:]


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def set_place(page, surah, ayah):
    page.click("#place")
    page.get_by_label("Surah").select_option(str(surah))
    page.get_by_label("Verse").first.select_option(str(ayah))
    page.click("#picker .main")


@pytest.mark.parametrize("outside", [False, True], ids=["embedded", "mosquitto"])
def test_counts_rise_the_highlight_moves_and_it_recovers(visit, demo, tmp_path, request, outside):
    broker = request.getfixturevalue("mosquitto") if outside else None
    with Device(tmp_path / "device", demo, broker=broker) as device:
        page = visit(device.link())
        status = page.locator("#status")
        expect(status).to_have_text("Paused")
        page.evaluate(WATCH)
        press(page, "Resume")
        expect(status).to_have_text("Listening")
        expect(page.locator("#level")).not_to_have_attribute("aria-valuenow", "-70")
        expect(page.locator("#steps span")).to_have_text(["3 of 33", "3 of 33", "3 of 34"])
        expect(page.locator("#transliteration")).to_have_text("Allāhu akbar")
        press(page, "Quran")
        expect(page.locator(".word.said")).to_have_count(15)
        lit = page.evaluate("lit")
        assert (lit, lit[-5:]) == (sorted(lit), [10, 11, 12, 13, 14])
        assert page.evaluate("coloured.size") > len(lit)
        expect(page.locator(".marker[data-band]")).to_have_count(4)

        page.reload()
        expect(page.locator("#place")).to_have_text("Al-Ikhlaas 4 · Juz 30")
        press(page, "Dhikr")
        if broker:
            broker.stop()
        else:
            device.stop()
            expect(status).to_have_text("Device offline")
            press(page, "Add one")
            expect(page.locator("#toast")).to_contain_text("Device offline")
            device.start()
            expect(status).to_have_text("Paused")
        press(page, "Add one")
        expect(page.locator("#today")).to_have_text("4 today")
        if broker:
            broker.start()
            with device.remote() as remote:
                remote.do("adjust", phrase="allahuakbar", delta=1)
            expect(page.locator("#today")).to_have_text("5 today")


def test_the_counters_keys_the_cue_and_phrases(visit, tmp_path):
    with Device(tmp_path) as device, device.remote() as remote:
        remote.do("adjust", phrase="subhanallah", delta=32)
        count = (page := visit(device.link())).locator("#count")
        page.evaluate("() => { window.buzzes = 0; navigator.vibrate = () => buzzes++; }")
        for key, shown in [("Add one", "33"), ("Take one away", "32"), ("Reset", "0"), ("Undo", "32")]:
            expect(page.locator("#status")).to_have_text("Paused")
            press(page, key)
            expect(count).to_have_text(shown)
        assert page.evaluate("buzzes") == 1

        page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")  # as when the phone wakes
        remote.do("adjust", phrase="subhanallah", delta=-2)
        expect(count).to_have_text("30")

        press(page, "Phrases")
        for name in (MARKUP, "hasbuna allah"):
            page.get_by_label("A short name").fill(name)
            page.locator("#add [name=text]").fill("حَسْبُنَا اللَّهُ وَنِعْمَ الْوَكِيلُ")
            press(page, "Add")
            expect(page.locator("#toast")).to_contain_text("<img_src=x")
        page.get_by_label("Count hasbuna allah").click()
        expect(page.get_by_label("Count hasbuna allah")).not_to_be_checked()
        assert remote.last("phrases")["phrases"][-1]["off"]
        press(page, "Remove")
        expect(page.get_by_label("Count hasbuna allah")).to_have_count(0)


def test_each_mode_setting_the_place_and_the_whole_text(visit, tmp_path, lexicon):
    with Device(tmp_path) as device, device.remote() as remote:
        page = visit(device.link())
        press(page, "Quran")
        set_place(page, 112, 1)
        page.locator(".word").nth(5).click()
        expect(page.locator(".word.said")).to_have_count(5)
        wait_for(lambda: [remote.last("position")[key] for key in ("state", "ayah", "word")] == ["ready", 2, 2])
        for mode, shades in MODES.items():
            page.select_option("#mode", mode)
            assert page.evaluate(SHADES) == shades, mode
        page.select_option("#mode", "reveal")
        page.click("#text")
        expect(page.locator(".hinted")).to_have_text([lexicon.word_text(lexicon.words_of(lexicon.verse(112, 2))[1])])

        page.select_option("#mode", "fade")
        set_place(page, 2, 255)
        expect(page.locator(".passage").nth(254).locator(".word").first).to_be_in_viewport()
        shown = page.evaluate("""async () => {
          const { Mushaf } = await import("./mushaf.js"), mushaf = new Mushaf(document.createElement("div")), all = [];
          for (let surah = 1; surah <= 114; surah++) {
            mushaf.show((await (await fetch(`quran/${surah}.json`)).json()).verses);
            all.push(...mushaf.passages.map(({ node }) => node.textContent));
          }
          return all;
        }""")
        assert shown == [f"{lexicon.text(verse)}\u00a0 " for verse in range(lexicon.verses)]


def test_a_skip_is_marked_on_the_phone_and_never_on_the_wall_and_history_keeps_it(visit, ikhlas, tmp_path):
    with Device(tmp_path, np.concatenate([*ikhlas[:2], ikhlas[3]])) as device:
        page, wall = visit(device.link()), visit(device.link(wall=True), viewport={"width": 1280, "height": 720})
        press(page, "Quran")
        page.select_option("#mode", "reveal")
        press(page, "Resume")
        expect(page.locator("[data-flag=skipped_verse]")).to_have_count(4)
        expect(page.locator("#guide")).to_have_text("Al-Ikhlaas 3 may have been skipped")
        expect(wall.locator(".word.said")).to_have_count(15)
        expect(wall.locator("#text :is([data-flag], [data-band]), button:visible:not(#place)")).to_have_count(0)

        press(page, "History")
        expect(page.locator("#khatma")).to_have_text("3 of 6,236 verses")
        expect(page.locator("#stumbles")).to_contain_text("Al-Ikhlaas 3")
        page.select_option("#series", "verses")
        expect(page.locator("#chart > *").last).to_have_attribute("aria-label", re.compile(": 3$"))
        page.locator("#bookmark input").fill(MARKUP)
        press(page, "Mark here")
        expect(page.locator("#bookmarks bdi")).to_have_text(MARKUP)
        press(page, "Discard")
        expect(page.locator("#khatma")).to_have_text("0 of 6,236 verses")


def test_settings_labels_and_pairing(visit, tmp_path):
    with Device(tmp_path) as device:
        stranger = visit(device.link().partition("#")[0])
        expect(stranger.locator("#status")).to_have_text("Not paired")
        page = visit(device.link())
        for view in ("Dhikr", "Quran", "History", "Settings"):
            press(page, view)
            assert not re.search(
                r"- (button|combobox|textbox|slider|checkbox|meter)(?! \")", page.locator("body").aria_snapshot()
            )
        expect(page.locator("#wall-link")).to_have_attribute("href", f"#wall={pairing.wall_key(device.secret)}")
        page.select_option("#theme", "dark")
        page.locator("#size").fill("2")
        page.select_option("#language", "ar")
        expect(page.locator("#status")).to_have_text("متوقف مؤقتًا")
        expect(page.locator("html[dir=rtl][data-theme=dark] .mushaf")).to_have_css("font-size", "49.6px")
        page.goto(device.link().partition("#")[0])
        expect(page.locator("#status")).to_have_attribute("data-state", "paused")
        pairing.rotate(device.state)
        expect(page.locator("#unpaired")).to_be_visible()


def test_the_group_view_adds_another_device(visit, mosquitto, tmp_path):
    settings = f'group = "{MARKUP}"\ngroup_target = 500'
    with Device(tmp_path / "device", settings=settings, broker=mosquitto) as device, device.remote() as remote:
        page = visit(device.link())
        press(page, MARKUP)
        press(page, "Add one")
        share = json.dumps(remote.last("share") | {"count": 40})
        where = ["-h", "127.0.0.1", "-p", str(mosquitto.port), "-t", "awrad/<b>hall/share"]
        subprocess.run(["mosquitto_pub", *where, "-m", share], check=True)
        expect(page.locator("#ring")).to_have_text("41 of 500")
        expect(page.locator("#steps bdi")).to_have_text(["<b>hall", "test"])


def test_the_page_closes_a_real_microphone_and_shows_its_absence(visit, room, state):
    room.plug_in()
    ports = ["--port", free_port(), "--page-port", page_port := free_port()]
    with running("run", "--wait", "--microphone", "room", *ports, env=room.env):
        wait_for(lambda: listens(page_port))
        page = visit(pairing.link("127.0.0.1", page_port, pairing.read(state)))
        for key, status, recorders in [(None, "Listening", 1), ("Pause", "Paused", 0), ("Resume", "Listening", 1)]:
            if key:
                press(page, key)
            expect(page.locator("#status")).to_have_text(status)
            wait_for(lambda recorders=recorders: room.recorders() == recorders)
        room.unplug()
        expect(page.locator("#status")).to_have_text("Microphone missing")


def test_the_player_highlights_seeks_and_shows_a_gap(visit, ikhlas, tmp_path):
    recording = write(tmp_path / "<b>&#.wav", np.concatenate([*ikhlas[:2], ikhlas[3]]))
    (html := tmp_path / "played.html").write_text(awrad("align", "--html", recording).stdout)
    page = visit(html.as_uri())
    assert page.title() == recording.name
    page.evaluate(WATCH)
    words = page.locator(".word")
    assert ["…" in text for text in words.all_text_contents()] == [False] * 6 + [True] + [False] * 4
    words.nth(last := words.count() - 5).click()
    expect(words.last).to_have_class(re.compile("now|said"))
    assert page.evaluate("lit")[0] == last
    assert page.evaluate("coloured.size") > len(page.evaluate("lit"))
    assert page.evaluate("[...document.fonts].map((font) => font.status)") == ["loaded"]
