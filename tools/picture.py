"""Remakes the README's moving picture from the app in Chromium: python tools/picture.py"""

import contextlib
import io
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil
from PIL import Image
from playwright.sync_api import Page, sync_playwright

PICTURE = Path(__file__).parents[1] / "docs" / "drag.gif"
PORT = 8597
WIDTH = 1280
HEIGHT = 710  # It ends below the four pictures, where no line of text is cut.
SCALE = 1.5
# How long a frame stays on the way up, on the way back, and at either end.
UP_MS = 350
BACK_MS = 120
PAUSE_MS = 1500
OFFLINE = ["--disable-background-networking", "--no-proxy-server"]
OFFLINE += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
# A screenshot leaves out the real pointer, so this one follows it.
WATCH = """() => {
  const pointer = document.body.appendChild(document.createElement("div"));
  pointer.style = "position: fixed; z-index: 9999999; pointer-events: none";
  pointer.innerHTML = `<svg width="24" height="32" viewBox="-1 -1 15 20">
    <path d="M0 0V15L3.6 11.8L6.2 17.6L8.8 16.4L6.3 10.8H11Z" stroke="white" stroke-linejoin="round"/></svg>`;
  addEventListener("pointermove", ({ x, y }) => Object.assign(pointer.style, { left: `${x}px`, top: `${y}px` }), true);
  let moves = 0, shown = 0;
  addEventListener("input", () => moves++, true);
  addEventListener("pacviz-shown", ({ detail }) => (shown = detail));
  window.settled = () => shown >= moves;
}"""


@contextlib.contextmanager
def serving() -> Iterator[None]:
    """Serves the app with empty folders, so that the picture shows what a new user sees."""
    with tempfile.TemporaryDirectory() as folder:
        own = {"PACVIZ_CACHE": folder, "PACVIZ_DATA": f"{folder}/data", "STREAMLIT_SERVER_HEADLESS": "true"}
        with psutil.Popen([sys.executable, "-m", "pacviz", "app", "--port", str(PORT)], env=os.environ | own) as server:
            try:
                while not any(each.status == psutil.CONN_LISTEN for each in server.net_connections()):
                    if server.poll() is not None:
                        sys.exit("The app did not start.")
                    time.sleep(0.2)
                yield
            finally:
                server.kill()


def drag(page: Page) -> list[tuple[Image.Image, int]]:
    """Drags m_d from its default to the largest and back. Returns each frame, and how long it stays."""
    page.evaluate(WATCH)
    thumb = page.locator(".st-key-m_d input")
    box = thumb.bounding_box()
    start, last = thumb.evaluate("thumb => [thumb.valueAsNumber, Number(thumb.max)]")
    assert box

    def show(step: int) -> Image.Image:
        page.mouse.move(box["x"] + 8 + (box["width"] - 16) * step / last, box["y"] + box["height"] / 2)
        page.wait_for_function("settled()")
        return Image.open(io.BytesIO(page.screenshot()))

    frames = [(show(start), PAUSE_MS)]
    page.mouse.down()
    frames += [(show(step), PAUSE_MS if step == last else UP_MS) for step in range(start + 1, last + 1)]
    return frames + [(show(step), BACK_MS) for step in range(last - 1, start, -1)]


def save(frames: list[tuple[Image.Image, int]]) -> None:
    """Saves with one palette and no dither, so that what stands still neither flickers nor is stored again."""
    # Pillow maps to a given palette only roughly, and white turns grey. So all frames are reduced as one image.
    strip = Image.fromarray(np.vstack([np.asarray(image.convert("RGB")) for image, _ in frames])).quantize(255)
    height = frames[0][0].height
    first, *rest = (strip.crop((0, top, strip.width, top + height)) for top in range(0, strip.height, height))
    first.save(PICTURE, save_all=True, append_images=rest, duration=[stay for _, stay in frames], loop=0)
    print(f"{PICTURE.name} has {len(frames)} frames, and takes {PICTURE.stat().st_size / 1e6:.2f} MB")


def main() -> None:
    with serving(), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT}, device_scale_factor=SCALE)
        page.goto(f"http://127.0.0.1:{PORT}")
        page.wait_for_selector(".st-key-chart-poincare .cartesianlayer")
        page.wait_for_timeout(2_000)  # The fonts and the rest of the page are still to come.
        frames = drag(page)
    save(frames)


if __name__ == "__main__":
    main()
