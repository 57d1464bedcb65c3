"""The app in Chromium, on this machine: python benchmarks/browser.py paint | train | first-chart

`paint` drags each slider with the mouse, and times each step until the page that shows it has been painted.
`train` times from pressing Train to the first map of the new network, and to its bounds.
`first-chart` times from the address to the Overview's four painted charts, on a first visit and on later ones.
"""

import argparse
import contextlib
import shutil
import tempfile
import time
from collections.abc import Iterator

import numpy as np
from classroom import PAGES, serving
from common import show
from playwright.sync_api import Page, sync_playwright

STEP_MS = 120  # between two steps of a drag
TYPING_MS = 3_000  # between typing a seed and pressing Train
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
    if (!document.querySelector(".st-key-chart-poincare .scatterlayer .point")) return;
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
    start, last = thumb.evaluate("thumb => [thumb.valueAsNumber, Number(thumb.max)]")
    box = thumb.bounding_box()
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
            for key in page.locator(".slider").evaluate_all("all => all.map((slider) => slider.dataset.key)"):
                drag(page, key)
            delays = page.evaluate("delays")
            median, slow = np.percentile(delays, [50, 95])
            rows.append([f"{name}, {problem}", str(len(delays)), f"{median:.0f} ms", f"{slow:.0f} ms"])
    show("From input to paint", ["Page", "Steps", "Median", "95th percentile"], rows)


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


def first_chart() -> None:
    times = []
    with serving() as (port, _), browsing() as page:
        page.add_init_script(WATCH_FIRST_CHART)
        for _visit in range(12):
            page.goto("about:blank")
            page.goto(f"http://127.0.0.1:{port}/?problem=Wave")
            times.append(page.wait_for_function("window.firstChart", polling=250).json_value())
            page.wait_for_timeout(700)
    later = times[3:]  # the browser keeps a script's compiled form from its third load
    rows = [
        ["The first, of a new server", f"{times[0]:.0f} ms"],
        [f"The median of {len(later)} later", f"{np.median(later):.0f} ms"],
    ]
    show("From the address to the first chart", ["Visit", "Time"], rows)


if __name__ == "__main__":
    parts = {"paint": paint, "train": train, "first-chart": first_chart}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parts[parser.parse_args().part]()
