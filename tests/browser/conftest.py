import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

import pacviz
from pacviz.common import formatting as fmt
from tests.conftest import ROOT

expect.set_options(timeout=60_000)


PACVIZ_APP = ("pacviz", "app", "--port")
STREAMLIT_RUN = ("streamlit", "run", "app.py", "--server.port")
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def serving(folder, *, package=ROOT, command=PACVIZ_APP, port=None):
    """A new server on loopback, with its cache and its log in `folder`."""
    port = port or free_port()
    environment = {
        "PACVIZ_CACHE": str(folder / "cache"),
        "PYTHONPATH": str(package),
        "STREAMLIT_SERVER_HEADLESS": "true",
    }
    cwd = ROOT if command[0] == "streamlit" else folder
    launch = [sys.executable, "-m", *command, str(port)]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(launch, cwd=cwd, env=os.environ | environment, stderr=log) as server,
    ):
        try:
            url = f"http://127.0.0.1:{port}"
            for _ in range(300):
                with contextlib.suppress(OSError), direct.open(f"{url}/_stcore/health", timeout=5):
                    break
                time.sleep(0.2)
            server.url, server.port, server.log = url, port, folder / "log"
            yield server
        finally:
            server.kill()


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    """For tests that store nothing."""
    with serving(tmp_path_factory.mktemp("shared"), command=STREAMLIT_RUN) as started:
        yield started


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not path:
        (pytest.fail if os.environ.get("PACVIZ_REQUIRE_BROWSER") else pytest.skip)("Chromium is not on the PATH")
    # Blocking by name leaves the browser's cache on, which intercepting requests would not.
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=[*offline, "--no-proxy-server"])
        context = chromium.new_context(viewport={"width": 1280, "height": 720})
        context.set_default_timeout(90_000)  # other tests share the processor
        yield context


@pytest.fixture
def page(browser):
    """A page whose outside requests are blocked. Any such request, or any script error, fails the test."""
    page, faults = browser.new_page(), []

    def check(request):
        if request.url.startswith("http") and urlsplit(request.url).hostname != "127.0.0.1":
            faults.append(request.url)

    page.on("request", check)
    page.on("pageerror", lambda error: faults.append(str(error)))
    yield page
    page.close()
    assert faults == []


def drawn(page, count):
    expect(page.locator(".chart .cartesianlayer")).to_have_count(count)


def nudge(page, key, direction="ArrowLeft"):
    page.locator(f".st-key-{key}").get_by_role("slider").press(direction)


def link(page):
    return dict(parse_qsl(urlsplit(page.url).query))


def steps_back(page):
    return page.evaluate("navigation.currentEntry.index")


def grab(page, key):
    """Presses the thumb, and returns a function that drags it to a share of the track."""
    thumb = page.locator(f".st-key-{key}.placed").get_by_role("slider")
    thumb.hover()  # which waits for the sidebar to settle
    box, start = thumb.bounding_box(), thumb.evaluate("thumb => thumb.value / thumb.max")

    def drag(share):
        page.mouse.move(box["x"] + 8 + share * (box["width"] - 16), box["y"] + box["height"] / 2, steps=4)

    drag(start)
    page.mouse.down()
    return drag


def capped(**settings):
    """Wave's capped bound, as a page writes it."""
    return fmt.bound(pacviz.certify("wave", **settings)["bounds"]["capped"]["value"])


def saved(page, button):
    with page.expect_download() as download:
        button.click()
    return Path(download.value.path())
