"""The pages in headless Chromium, at the width of a phone."""

import json
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from seqwright.tasks import BUILT_IN

CHROMIUM = shutil.which("chromium")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="needs `chromium` on PATH")]
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    microphone = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=microphone)


@pytest.fixture
def visit(browser):
    """Open a page. The test fails on a script error, and on a request to any other server."""
    faults = []

    def visit(client, path="/", **options):
        page = browser.new_page(viewport={"width": 375, "height": 700}, **options)
        own = (str(client.base_url), "data:", "blob:")
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto(str(client.base_url.join(path)))
        return page

    yield visit
    for context in browser.contexts:
        context.close()
    assert faults == []


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("task", BUILT_IN)
def test_an_example_gives_the_tasks_picture(task, serve, visit):
    page = visit(serve(task))
    page.locator(".example, #sample").last.press("Enter")
    expect(page.locator("#answer h2").first).to_be_visible()
    assert fits(page)


def test_the_curl_command_gives_what_the_page_shows(serve, visit, monkeypatch):
    page = visit(serve("lm", token="t"), http_credentials={"username": "me", "password": "t"})
    page.get_by_text("Settings", exact=True).click()
    page.get_by_label("length").fill("7")
    page.get_by_label("Type or paste").fill(text := """It's "$(echo)" <b>\\ `x`""")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#answer .passage")).to_contain_text(text)
    monkeypatch.setenv("SEQWRIGHT_TOKEN", "t")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    printed = subprocess.check_output(page.locator("#curl").text_content(), shell=True)
    expect(page.locator("#answer .good")).to_have_text(json.loads(printed)[0]["continuation"])
    assert json.loads(printed) == json.loads(page.locator("#json pre").text_content())
    assert len(json.loads(printed)[0]["continuation"]) <= 7


def test_the_transcript_follows_the_audio_and_the_microphone_records(serve, visit):
    page = visit(serve("speech"))
    page.get_by_text("Try an example").click()
    (word := page.locator("[data-start]").last).wait_for()
    page.locator("audio").evaluate(
        "(a, time) => a.currentTime = time", word.get_attribute("data-start")
    )
    expect(word).to_have_class("now")
    page.get_by_text("Record from the microphone").click()
    (stop := page.get_by_text("Stop and transcribe")).wait_for()
    page.wait_for_timeout(1500)
    stop.click()
    expect(page.locator("#json pre")).to_contain_text('"file": "recording.webm"')


def test_a_spreadsheet_is_scored_and_downloaded(serve, visit, write):
    page = visit(serve("sentiment"))
    file = write("my.csv", "id,<i>remark,note\n1,A lovely kettle,new\n2,It broke at once,old\n")
    page.get_by_label("Excel or CSV").set_input_files(file)
    page.get_by_label("<i>remark").check()
    page.get_by_text("Score it").press("Enter")
    with page.expect_download() as download:
        page.get_by_text("Download my scored.csv").press("Enter")
    assert "id,<i>remark,note,predicted_label" in download.value.path().read_text("utf-8-sig")
    assert page.locator("#progress span").text_content() == "2 of 2 rows" and fits(page)


def test_labels_are_reviewed_by_keyboard_across_a_reload_and_a_second_tab(
    serve, visit, write, tmp_path
):
    labels = tmp_path / "labels.jsonl"
    client = serve("sentiment", review=(write("new.txt", "<b>one\ntwo\nthree\n"), labels))
    page, stale = visit(client, "/review"), visit(client, "/review")

    def press(tab, *keys, decided):
        for key in keys:
            tab.keyboard.press(key)
        expect(tab.locator("#progress span")).to_have_text(f"{decided} of 3 decided")
        return [json.loads(line)["label"] for line in labels.read_text().splitlines()]

    assert press(page, decided=0) == press(stale, decided=0) == []
    second_label = page.locator("#labels button").nth(1).text_content().removesuffix(" 2")
    assert press(page, "2", decided=1) == press(stale, "1", decided=1) == [second_label]
    expect(stale.locator("#problem")).to_contain_text("another tab")
    assert press(page, "/", "q", "x", "Enter", decided=2) == [second_label, "qx"]
    press(page, "s", decided=2)
    expect(page.locator("#ending")).to_have_text("Only skipped ones are left")
    press(page, "u", decided=2)
    expect(page.locator("#passage")).to_be_visible()
    page.reload()
    press(page, decided=2)
    assert press(page, "u", decided=1) == [second_label]
    press(page, "Enter", decided=2)
    press(page, "Enter", decided=3)
    expect(page.locator("#ending")).to_have_text("That was the last one")
    assert fits(page)


def test_spans_are_marked_by_keyboard_and_by_dragging(serve, visit, write, tmp_path):
    labels, text = tmp_path / "labels.jsonl", "🙂 Ada Okafor flew to New York"
    page = visit(serve("ner", review=(write("new.txt", text), labels)), "/review")
    words = page.locator(".word")
    words.first.click()
    for key in [*["Shift+ArrowRight"] * 6, "0", *["ArrowLeft"] * 5, "Shift+ArrowRight", "1"]:
        page.keyboard.press(key)
    words.nth(6).drag_to(words.nth(5))
    page.locator("#labels button").nth(1).click()
    page.keyboard.press("Enter")
    expect(page.locator("#progress span")).to_have_text("1 of 1 decided")
    spans = json.loads(labels.read_text())["spans"]
    assert [text[start:end] for start, end, _ in spans] == ["Ada Okafor", "New York"]
