"""Debian's Chromium, and pages that fail their test on a script error or a request to another host."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support import program

PATIENCE = 60_000

expect.set_options(timeout=PATIENCE)


@contextmanager
def chromium():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@contextmanager
def opened(browser, url, **options):
    """The device's zone is far from any test plant's, so that a time shown in it is noticed."""
    with browser.new_context(timezone_id="Pacific/Honolulu", **options) as context:
        page, faults, origin = context.new_page(), [], "/".join(url.split("/")[:3])
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(origin) or faults.append(request.url))
        page.goto(url)
        yield page
        assert faults == []


def points(path):
    """Count the points of a trend's line."""
    drawn = path.get_attribute("d")
    return drawn.count("M") + drawn.count("L")


def sign_in(page, token):
    """The dialog is open already where reads need a token."""
    if not page.locator("#sign-in").is_visible():
        page.locator("#open-sign-in").press("Enter")
    page.locator("#sign-in [name=token]").fill(token)
    page.keyboard.press("Enter")


def agree(page):
    """Answer the question with the keyboard, whose focus starts on Cancel. Give the question."""
    expect(page.locator("#confirm")).to_be_visible()
    question = page.locator("#question").text_content()
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    return question
