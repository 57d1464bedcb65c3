"""One pass through the app as a user starts it. .ci/check-install points this at installed copies too."""

import os
import re

import psutil
from playwright.sync_api import expect

from tests.browser.conftest import drawn, grab, saved, serving
from tests.conftest import ROOT


def test_the_app_works_in_an_unrelated_folder_and_connects_on_loopback_only(page, tmp_path):
    with serving(tmp_path, package=os.environ.get("PACVIZ_INSTALLED_AT", ROOT)) as server:
        page.goto(server.url)
        expect(page.locator(".answer")).to_contain_text("With probability 95%")
        drawn(page, 4)
        grab(page, "delta")(1)
        expect(page.locator(".answer")).to_contain_text("With probability 50%")
        page.mouse.up()

        page.get_by_role("link", name="Bounds", exact=True).click()
        expect(page).to_have_url(re.compile(r"bounds\?.*delta=0.5"))
        expect(page.locator(".typeset .katex-html")).to_be_visible()
        assert saved(page, page.get_by_role("button", name="SVG").first).read_bytes().startswith(b"<svg")

        page.get_by_role("link", name="Your own").click()
        expect(page.locator(".facts")).to_contain_text("Heat in a rod")
        rows = "x,t,u\n" + "".join(f"{k / 1000},{k},1000\n" for k in range(20))
        page.locator("input[type=file]").set_input_files({"name": "rod.csv", "mimeType": "", "buffer": rows.encode()})
        expect(page.locator(".data")).to_have_text("with rod.csv (20 observations)")
        assert {each.laddr.ip for each in psutil.Process(server.pid).net_connections()} == {"127.0.0.1"}
