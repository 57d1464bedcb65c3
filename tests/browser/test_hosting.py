"""Rights on a real server, under both commands. Every connection is to loopback: a foreign name is only a header."""

import http.client
import re
import socket

import pytest
from playwright.sync_api import expect
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.sync.client import connect

from tests.browser.conftest import PACVIZ_APP, STREAMLIT_RUN, serving

pytestmark = pytest.mark.slow


def gets_owners_pages(server, host, **headers):
    request = BackMsg()
    request.rerun_script.page_name = "glossary"
    address = f"{host}:{server.port}"
    with connect(
        f"ws://{address}/_stcore/stream",
        sock=socket.create_connection(("127.0.0.1", server.port)),
        origin=f"http://{address}",
        additional_headers=headers,
        max_queue=None,
    ) as stream:
        stream.send(request.SerializeToString())
        menu = next(reply.navigation for reply in map(ForwardMsg.FromString, stream) if reply.HasField("navigation"))
    return "Runs" in [entry.page_name for entry in menu.app_pages]


def upload_is_refused_unread(server, **headers):
    """The body that is announced is never sent."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)
    connection.request("PUT", "/_stcore/upload_file/session/file", headers={"Content-Length": "1000000", **headers})
    with connection.getresponse() as reply:
        return reply.read() == b"Only the owner may upload."


def printed_key(server):
    (key,) = re.findall(r"\?owner=(\S+)", server.log.read_text())
    return key


@pytest.mark.parametrize("command", [PACVIZ_APP, STREAMLIT_RUN], ids=["pacviz", "streamlit"])
def test_once_another_name_is_served_being_local_is_not_enough(command, tmp_path, monkeypatch):
    monkeypatch.setenv("STREAMLIT_SERVER_ALLOWED_HOSTS", "pacviz.example localhost")
    with serving(tmp_path, command=command) as server:
        cookie = f"pacviz-owner={printed_key(server)}"
        assert not gets_owners_pages(server, "localhost") and upload_is_refused_unread(server)
        assert gets_owners_pages(server, "pacviz.example", Cookie=cookie)
        assert not upload_is_refused_unread(server, Cookie=cookie)


def test_by_default_only_a_loopback_name_is_the_owners(shared_server):
    assert gets_owners_pages(shared_server, "localhost") and not upload_is_refused_unread(shared_server)
    assert not gets_owners_pages(shared_server, "rebound.example")
    assert upload_is_refused_unread(shared_server, Host="rebound.example")


def test_behind_a_proxy_the_owners_link_outlasts_a_reload_and_allows_uploads(page, shared_server):
    url = shared_server.url
    page.set_extra_http_headers({"X-Forwarded-For": "192.0.2.7"})
    page.goto(f"{url}/problem")
    expect(page.get_by_text("install pacviz on your own computer")).to_be_visible()
    expect(page.get_by_text("Page not found")).to_have_count(0)
    expect(page.locator(".menu .groups > div > a")).to_have_text(["Explore", "Learn"])
    page.goto(f"{url}/problem?owner={printed_key(shared_server)}")
    expect(page.locator(".data")).to_have_text("with no measurements")
    expect(page).to_have_url(f"{url}/problem?problem=Growth")
    page.wait_for_function("() => document.cookie.includes('pacviz-owner')")
    page.reload()
    page.locator("input[type=file]").set_input_files({"name": "rod.csv", "mimeType": "", "buffer": b"x,t,u\n"})
    expect(page.locator(".data")).to_have_text("with rod.csv")
