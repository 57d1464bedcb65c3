"""The app in Chromium, on this machine: python benchmarks/browser.py paint | train | first-chart CHECKOUT

`paint` drags each slider with the mouse, and times each step until the page that shows it has been painted.
`train` times from pressing Train to the first map of the new network, and to its bounds.
`first-chart` opens the Overview here and in another checkout, in turns, with the browser's cache filled.
"""

import contextlib
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from classroom import PAGES, serving
from common import show
from playwright.sync_api import Page, sync_playwright

STEP_MS, LOADS, TYPING_MS = 120, 9, 3_000
VIEWS = [("overview", "Growth"), ("coefficients", "Growth"), *((page, "Wave") for page in PAGES)]
OFFLINE = ["--disable-background-networking", "--no-proxy-server"]
OFFLINE += ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
# A task that an animation frame posts runs once that frame is painted.
AFTER_PAINT = (
    "const afterPaint = (act) => requestAnimationFrame(() => scheduler.postTask(act, {priority: 'user-blocking'}));"
)
# A step that was overtaken counts until the paint of the step that overtook it.
WATCH_MOVES = f"""() => {{
  {AFTER_PAINT}
  const inputs = [];
  let pointed = 0, answered = 0;
  window.delays = [];
  window.settled = () => delays.length === inputs.length;
  addEventListener("pointermove", (event) => (pointed = event.timeStamp), true);
  addEventListener("input", () => inputs.push(pointed), true);
  addEventListener("pacviz-shown", ({{ detail }}) => {{
    const shown = inputs.slice(answered, (answered = Math.max(answered, detail)));
    afterPaint(() => delays.push(...shown.map((at) => performance.now() - at)));
  }});
}}"""
WATCH_FIRST_CHART = f"""{{
  {AFTER_PAINT}
  new MutationObserver((_, observer) => {{
    if (!document.querySelector(".chart .scatterlayer .point")) return;
    observer.disconnect();
    afterPaint(() => (window.firstChart = performance.now()));
  }}).observe(document, {{ childList: true, subtree: true }});
}}"""


@contextlib.contextmanager
def browsing() -> Iterator[Page]:
    """With a profile on disk, as a user has: only that keeps compiled scripts between visits."""
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as profile:
        context = playwright.chromium.launch_persistent_context(
            profile, executable_path=shutil.which("chromium"), args=OFFLINE, viewport={"width": 1280, "height": 720}
        )
        with contextlib.closing(context):
            yield context.pages[0]


def drag(page: Page, key: str) -> None:
    """To one end, to the other, and back to the start, a step at a time."""
    thumb = page.locator(f".st-key-{key} input")
    box, (start, last) = thumb.bounding_box(), thumb.evaluate("thumb => [thumb.valueAsNumber, Number(thumb.max)]")
    assert box

    def point_at(step: int) -> None:
        page.mouse.move(box["x"] + 8 + (box["width"] - 16) * step / last, box["y"] + box["height"] / 2)
        page.wait_for_timeout(STEP_MS)

    point_at(start)
    page.mouse.down()
    for step in [*range(start - 1, 0, -1), *range(last), *range(last, start - 1, -1)]:
        point_at(step)
    page.mouse.up()
    page.wait_for_function("settled()")


def paint() -> None:
    rows = []
    with serving() as (port, _), browsing() as page:
        for name, problem in VIEWS:
            page.goto(f"http://127.0.0.1:{port}/{name.removeprefix('overview')}?problem={problem}")
            page.wait_for_selector(".chart .cartesianlayer")
            page.wait_for_timeout(2_000)
            page.evaluate(WATCH_MOVES)
            delays = {}
            for key in page.locator(".slider").evaluate_all("all => all.map((slider) => slider.dataset.key)"):
                done = page.evaluate("delays.length")
                drag(page, key)
                delays[key] = page.evaluate("delays")[done:]
            median, slow = np.percentile(np.concatenate(list(delays.values())), [50, 95])
            worst = max(delays, key=lambda key: np.median(delays[key]))
            count, slowest = sum(map(len, delays.values())), f"{worst}, {np.median(delays[worst]):.0f} ms"
            rows.append([f"{name}, {problem}", str(count), f"{median:.0f} ms", f"{slow:.0f} ms", slowest])
    show("From input to paint", ["Page", "Steps", "Median", "95th percentile", "The slowest slider's median"], rows)


def train() -> None:
    rows = []
    with serving(classroom=False) as (port, _), browsing() as page:
        for problem in ("Wave", "Reaction", "Convection"):
            page.goto(f"http://127.0.0.1:{port}/train?problem={problem}")
            page.get_by_label("Seed", exact=True).fill("1")
            page.wait_for_timeout(TYPING_MS)
            start = time.perf_counter()
            page.get_by_role("button", name="Train a new prior").click()
            times = []
            for text in ("The solution so far", "The Overview is ready"):
                page.wait_for_function("text => document.body.textContent.includes(text)", arg=text, polling=50)
                times.append(f"{time.perf_counter() - start:.1f} s")
            page.get_by_role("button", name="Cancel").click()
            page.get_by_text("Cancelled.").wait_for()
            rows.append([problem, *times])
    show("From pressing Train", ["Problem", "To the first map", "To the bounds"], rows)


def first_chart(other: Path) -> None:
    times: list[list[float]] = [[], []]
    with serving(other) as (first, _), serving() as (second, _), browsing() as page:
        page.add_init_script(WATCH_FIRST_CHART)
        for _ in range(3 + LOADS):  # the browser keeps a script's compiled form from its third load
            for port, found in zip((first, second), times, strict=True):
                page.goto("about:blank")
                page.goto(f"http://127.0.0.1:{port}/?problem=Wave")
                found.append(page.wait_for_function("window.firstChart", polling=250).json_value())
                page.wait_for_timeout(700)
    rows = []
    for label, loads in (("The first, of a new server", slice(1)), (f"The median of {LOADS} later", slice(3, None))):
        there, here = (np.median(found[loads]) for found in times)
        rows.append([label, f"{there:.0f} ms", f"{here:.0f} ms", f"{here / there:.2f}"])
    show("From the address to the first chart", ["Visit", "There", "Here", "Ratio"], rows)


if __name__ == "__main__":
    if sys.argv[1] == "first-chart":
        first_chart(Path(sys.argv[2]).absolute())
    else:
        {"paint": paint, "train": train}[sys.argv[1]]()
