import os

import psutil
from playwright.sync_api import expect

from tests.browser.conftest import drawn, serving
from tests.conftest import ROOT


def test_the_app_works_in_an_unrelated_folder_and_listens_on_loopback_only(page, tmp_path):
    """.ci/check-install points this at a wheel's files and at a git install's."""
    with serving(tmp_path, package=os.environ.get("PACVIZ_INSTALLED_AT", ROOT)) as server:
        page.goto(server.url)
        expect(page.locator(".answer")).to_contain_text("With probability 95%")
        drawn(page, 1)
        page.goto(f"{server.url}/problem")
        expect(page.locator(".facts")).to_contain_text("Heat in a rod")
        sockets = psutil.Process(server.pid).net_connections()
        assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
