import base64
import hashlib
import io
import re
import shutil

import numpy as np
import pytest
from helpers import PORTRAIT, TWO_FACES, make_face_image, wait_until, write_clip
from PIL import Image
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium")
CHROMIUM_FLAGS = ["--disable-quic", "--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser, url):
    page, requested_urls, errors = browser.new_page(viewport={"width": 1280, "height": 800}), [], []
    page.on("request", lambda request: requested_urls.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(url)
    expect(page.locator(".placeholder")).to_contain_text("Drop a photo")
    yield page
    page.close()
    assert errors == []
    assert all(address.startswith((url, "data:", "blob:")) for address in requested_urls)


@pytest.fixture
def group_path(tmp_path):
    """A large real face on the left, and a smaller fake one on the right."""
    real = np.asarray(Image.fromarray(make_face_image()).resize((200, 200)))
    Image.fromarray(np.hstack([real, np.pad(make_face_image(1, is_fake=True), ((28, 28), (20, 20), (0, 0)))])).save(
        tmp_path / "group.png"
    )
    return tmp_path / "group.png"


def upload_file(page, path):
    page.locator("#file").set_input_files(path)
    expect(page.locator(".headline")).to_contain_text(path.name)


def ask_question(page, question):
    page.locator("#question").fill(question)
    page.keyboard.press("Enter")


def hold_requests(page, pattern):
    """Return a list that collects the matching requests, which wait until the test continues them."""
    routes = []
    page.route(pattern, lambda route: routes.append(route))
    return routes


def release_requests(page, routes):
    page.wait_for_timeout(300)
    assert routes
    for route in routes:
        route.continue_()
    page.unroute_all()
    page.wait_for_timeout(1000)


def download_report(page):
    with page.expect_download() as download:
        page.locator("#download").click()
    return download.value.path().read_text()


def test_group_shows_its_gravest_face_without_scrolling(page, group_path):
    upload_file(page, group_path)
    expect(page.locator(".headline")).to_contain_text("Face B, of 2")
    expect(page.locator(".box[aria-pressed=true]")).to_have_attribute("data-face", "1")
    expect(page.locator(".box.real")).to_have_count(1)
    for selector in (".headline", ".stage .mask", "#question"):
        expect(page.locator(selector)).to_be_in_viewport(ratio=0.99)
    page.locator(".box.real").click()
    expect(page.locator(".card:visible")).to_contain_text("Face A: No sign")
    width = page.locator(".stage").bounding_box()["width"]
    page.locator("#zoom").fill("2")
    assert page.locator(".stage").bounding_box()["width"] == pytest.approx(2 * width, rel=0.05)


def test_phone_layout_keeps_the_question_box_in_view(page, group_path):
    page.set_viewport_size({"width": 390, "height": 700})
    upload_file(page, group_path)
    expect(page.locator("#question")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_answer_highlights_its_region_and_text_stays_text(page, group_path):
    upload_file(page, group_path)
    ask_question(page, "Do the person's eyes look real/fake?")
    expect(page.locator(".region.highlighted")).to_have_attribute("data-owner", "1")
    ask_question(page, "<img src=x> **why**")
    expect(page.locator(".question").last).to_have_text("<img src=x> **why**")


def test_late_answer_does_not_appear_beside_another_upload(page):
    upload_file(page, PORTRAIT)
    routes = hold_requests(page, "**/ask")
    ask_question(page, "Is it fake?")
    upload_file(page, TWO_FACES)
    release_requests(page, routes)
    expect(page.locator("#messages")).to_be_empty()


def test_stop_ends_an_analysis_and_its_result_never_appears(page, tmp_path, temporary_directory):
    page.locator("#file").set_input_files(write_clip(tmp_path / "long.mp4", [make_face_image()] * 240, rate=2))
    page.wait_for_function("document.querySelector('progress')?.value > 0")
    page.locator("#stop").click()
    expect(page.locator(".placeholder")).to_contain_text("Stopped")
    wait_until(lambda: not list(temporary_directory.glob("m2f2-*/*/upload")), timeout=3)
    upload_file(page, PORTRAIT)
    ask_question(page, "Is it fake?")
    expect(page.locator(".answer")).not_to_be_empty()
    expect(page.locator(".headline")).to_contain_text(PORTRAIT.name)


def test_question_during_an_answer_waits_and_a_suggestion_keeps_the_draft(page):
    upload_file(page, PORTRAIT)
    routes = hold_requests(page, "**/ask")
    ask_question(page, "first?")
    ask_question(page, "second?")
    page.locator("#question").fill("a draft")
    page.get_by_role("button", name="Why?").click()
    release_requests(page, routes)
    expect(page.locator(".question")).to_have_text(["first?", "second?", "Why?"])
    expect(page.locator(".answer:empty")).to_have_count(0)
    expect(page.locator("#question")).to_have_value("a draft")


@pytest.mark.parametrize(("button", "expected_answers"), [("#clear", []), ("#stop", ["(Stopped.)"])])
def test_interrupted_answer_is_absent_from_the_page_and_the_report(page, button, expected_answers):
    upload_file(page, PORTRAIT)
    routes = hold_requests(page, "**/ask")
    ask_question(page, "unfinished?")
    page.locator(button).click()
    release_requests(page, routes)
    assert page.locator(".answer").all_inner_texts() == expected_answers
    assert re.findall(r"unfinished\?</b><br>(.*)</p>", download_report(page)) == expected_answers


def test_report_opens_with_the_verdict_and_the_picture_and_survives_a_reload(page, group_path):
    upload_file(page, group_path)
    ask_question(page, "Is it fake?")
    expect(page.locator("#stop")).to_be_disabled()
    answer = page.locator(".answer").inner_text()
    page.reload()
    expect(page.locator(".answer")).to_have_text(answer)
    html = download_report(page).partition("<body>")[2]
    offsets = [
        html.index(text) for text in ("headline", 'class="box', "came from", "Is it fake?", "SHA-256", "Limits.")
    ]
    assert offsets == sorted(offsets)


def test_pasted_file_is_examined_byte_for_byte(page):
    Image.fromarray(make_face_image()).convert("RGBA").save(content := io.BytesIO(), "PNG")
    page.evaluate(
        """encoded => {
            const clipboardData = new DataTransfer();
            clipboardData.items.add(new File([Uint8Array.from(atob(encoded), c => c.charCodeAt(0))], "pasted.png"));
            document.body.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true}));
        }""",
        base64.b64encode(content.getvalue()).decode(),
    )
    expect(page.locator(".headline")).to_contain_text("pasted.png")
    assert hashlib.sha256(content.getvalue()).hexdigest() in download_report(page)


def test_timeline_click_shows_that_frame(page, tmp_path):
    upload_file(page, write_clip(tmp_path / "clip.webm", [make_face_image(is_fake=index >= 30) for index in range(40)]))
    expect(page.locator(".timeline")).to_contain_text("Fake above")
    expect(page.locator(".timeline")).to_be_in_viewport(ratio=0.99)
    page.locator(".timeline").click(position={"x": 0.38 * page.locator(".timeline").bounding_box()["width"], "y": 40})
    expect(page.locator(".stage .clock")).to_have_text(re.compile(r"0:0(0\.[89]|1\.[01])"))
    expect(page.locator(".box.real")).to_have_count(1)
    page.locator("#toggle-player").click()
    expect(page.locator("#viewer video")).to_be_visible()


def test_camera_takes_a_photo_and_records_a_clip(page):
    for name, buttons in (("camera.png", ["#take-photo"]), ("recording", ["#record", "#record"])):
        page.locator("#open-camera").click()
        page.wait_for_function("document.querySelector('#camera[open] video')?.readyState > 2")
        for button in buttons:
            page.wait_for_timeout(700)
            page.locator(button).click()
        expect(page.locator(".headline")).to_contain_text(name)
    expect(page.locator("#toggle-player")).to_be_visible()


def test_invalid_file_replaces_the_previous_result(page, tmp_path):
    page.get_by_role("button", name="A real portrait").click()
    expect(page.locator(".headline")).to_contain_text("portrait.jpg")
    (tmp_path / "bad.jpg").write_text("no picture")
    page.locator("#file").set_input_files(tmp_path / "bad.jpg")
    expect(page.locator("#result")).to_contain_text("not a photo or clip")
    expect(page.locator(".headline")).to_have_count(0)
