"""Who gets the owner's rights, with the connection and the server's settings mocked."""

import asyncio
import os
from types import SimpleNamespace

import pytest
import streamlit as st
from starlette.datastructures import Headers
from streamlit import net_util
from streamlit.runtime import context
from streamlit.testing.v1 import AppTest
from streamlit.web.server.starlette.starlette_websocket import _is_origin_allowed

from pacviz.runs import jobs
from pacviz.runs.startup import open_workspace
from pacviz.ui import gate, panels, rights, server, streamlit_adapter
from tests.conftest import ROOT
from tests.ui.conftest import button, ran, view, visit, words

KEY = "a key of the owner's; 100% long"
HERE = {"host": "localhost:8501", "origin": "http://localhost:8501"}
PUBLIC = {"host": "pacviz.example", "origin": "https://pacviz.example"}
PROXIED = PUBLIC | {"x-forwarded-for": "192.0.2.7"}


@pytest.fixture(autouse=True)
def options(monkeypatch):
    """The server's settings, for a test to change. Nothing listens."""
    changed, usual = {"server.address": "127.0.0.1"}, st.get_option
    monkeypatch.setattr(st, "get_option", lambda name: changed[name] if name in changed else usual(name))
    return changed


@pytest.fixture
def connect(monkeypatch):
    def from_(peer, headers, cookies=None):
        client = SimpleNamespace(remote_ip=peer, headers=headers.items(), cookies=cookies or {})
        monkeypatch.setattr(context, "_get_client_context", lambda: client)

    return from_


@pytest.mark.parametrize(
    ("peer", "headers", "local"),
    [
        ("127.0.0.1", HERE, True),
        ("::1", {"host": "[::1]:8501", "origin": "http://[::1]:8501"}, True),
        ("::ffff:127.0.0.1", {"host": "127.0.0.1:8501"}, True),
        ("192.0.2.7", HERE, False),
        ("127.0.0.1", PUBLIC, False),
        ("127.0.0.1", {"host": "localhost.pacviz.example:8501"}, False),
        ("127.0.0.1", HERE | {"origin": "https://pacviz.example"}, False),
        ("127.0.0.1", HERE | {"origin": "null"}, False),
        ("127.0.0.1", HERE | {"host": "[::1"}, False),
        ("127.0.0.1", {"upgrade": "websocket"}, False),
        *(("127.0.0.1", HERE | {name: "127.0.0.1"}, False) for name in ("x-forwarded-for", "forwarded", "x-real-ip")),
    ],
)
def test_only_a_direct_visit_by_a_loopback_name_is_local(peer, headers, local):
    assert rights.is_owners_request(peer, Headers(headers), {}) == local


def test_a_visitor_who_has_gone_is_a_guest():
    assert not rights._admit()


def owns(app):
    return "runs" in app.session_state["pages"]


@pytest.mark.parametrize(
    ("setting", "trusted"),
    [
        ({"server.allowedHosts": ["localhost", "127.0.0.1"]}, True),
        ({"server.address": "::1"}, True),
        ({"server.address": "0.0.0.0"}, False),
        ({"server.address": None}, False),
        ({"server.address": "192.0.2.1"}, False),
        ({"server.allowedHosts": ["localhost", "pacviz.example"]}, False),
        ({"server.allowedHosts": ["*"]}, False),
        ({"server.corsAllowedOrigins": ["https://pacviz.example"]}, False),
        ({"browser.serverAddress": "pacviz.example"}, False),
        ({"server.enableCORS": False}, False),
    ],
)
def test_a_server_set_to_answer_beyond_loopback_trusts_only_the_key(options, setting, trusted):
    options.update(setting)
    assert rights.is_owners_request("127.0.0.1", Headers(HERE), {}) == trusted
    assert rights.is_owners_request("127.0.0.1", Headers(HERE), {"pacviz-owner": rights._key()})


def test_a_proxy_that_adds_no_header_serves_nobody_until_its_name_is_listed(connect, options):
    connect("127.0.0.1", PUBLIC)
    app = AppTest.from_file(ROOT / "app.py", default_timeout=60)
    assert "STREAMLIT_SERVER_ALLOWED_HOSTS" in ran(app).error[0].value and not app.get("html")
    options["server.allowedHosts"] = ["pacviz.example"]
    app = visit()
    assert "With probability" in words(app) and not owns(app)


def passes_the_gate(kind, headers, method="GET", path="/"):
    passed = []

    async def streamlit(scope, receive, send):
        passed.append(True)

    async def receive():
        pytest.fail("The gate read the body.")

    async def send(message):
        assert message.get("status", 403) == 403

    scope = {"type": kind, "method": method, "path": path, "client": ("127.0.0.1", 1), "headers": Headers(headers).raw}
    asyncio.run(gate.guard(streamlit)(scope, receive, send))
    return bool(passed)


def test_only_the_owner_may_upload(monkeypatch):
    upload = ("PUT", "/_stcore/upload_file/session/file")
    with_key = PROXIED | {"cookie": f"pacviz-owner={rights._key()}"}
    assert passes_the_gate("http", HERE, *upload) and passes_the_gate("http", with_key, *upload)
    assert not passes_the_gate("http", PROXIED, *upload)
    assert passes_the_gate("http", PROXIED, "POST", "/pacviz/frame") and passes_the_gate("http", PROXIED)
    monkeypatch.setenv("PACVIZ_CLASSROOM", "1")
    assert not passes_the_gate("http", with_key, *upload)


@pytest.mark.parametrize(
    ("origin", "passes"),
    [
        ("https://pacviz.example", True),
        ("http://localhost:3000", True),
        ("https://pacviz.example:444", False),
        ("https://other.example", False),
        ("http://[::1]:8501", False),
        ("http://[", False),
        ("null", False),
    ],
)
def test_no_websocket_makes_streamlit_look_up_this_machines_address(monkeypatch, origin, passes):
    for lookup in ("get_internal_ip", "get_external_ip"):
        monkeypatch.setattr(net_util, lookup, lambda: pytest.fail("Streamlit would have asked an outside host."))
    assert passes_the_gate("websocket", PUBLIC | {"origin": origin}) == passes
    assert not passes or _is_origin_allowed(origin, PUBLIC["host"])


def test_a_guest_sees_nothing_of_the_owners_on_a_bundled_run(connect, monkeypatch):
    stored = open_workspace()
    wave = next(run for run in stored.library.bundled if run.id == "wave-fast")
    stored.open(wave.id).save(lambda _: {"name": "private-name"})
    connect("127.0.0.1", HERE)
    owner = visit(problem="Wave")
    monkeypatch.setattr(jobs.Job, "run", lambda _: None)
    monkeypatch.setattr(jobs, "_JOBS", {})
    ran(button(owner, "Certify these settings").click())
    assert view(owner).name == "private-name" and button(owner, "Cancel")

    connect("192.0.2.7", PROXIED)
    guest = visit(problem="Wave")
    assert view(guest).name == wave.name and not owns(guest)
    assert "Cancel" not in [each.label for each in guest.button] and button(guest, "Certify these settings").disabled
    assert owns(ran(owner))


def test_a_frame_has_the_rights_of_its_own_visitor(connect, monkeypatch):
    monkeypatch.setattr(panels.wording, "promise", lambda shown: f" {shown.settings.delta} {rights.is_owner()}")
    visitors = {}
    for owner, peer in {True: "127.0.0.1", False: "192.0.2.7"}.items():
        connect(peer, HERE)
        visitors[owner] = visit(problem="Wave").session_state["visitor"]
    monkeypatch.setattr(st.runtime, "exists", lambda: True)  # the test runner's ends with each rerun
    for delta in ("0.5", "0.01"):
        for owner, visitor in visitors.items():  # in turn on one thread, as on the server
            assert f" {delta} {owner}<".encode() in b"".join(visitor.move(visitor.rerun, 1, {"delta": delta}).values())
    assert not context.get_script_run_ctx()


def test_a_guest_cannot_start_a_job_even_where_a_page_offers_it(connect, monkeypatch):
    monkeypatch.setattr(panels, "_why_not_and_cost", lambda _: (None, ""))
    connect("192.0.2.7", PROXIED)
    app = ran(button(visit(), "Certify these settings").click())
    assert "switched off" in words(app) and not jobs.active_jobs()


def test_the_owners_link_gives_rights_and_leaves_the_address(connect, monkeypatch, caplog):
    monkeypatch.setenv("PACVIZ_OWNER_KEY", KEY)
    connect("127.0.0.1", HERE)  # with a chosen key, being local is not enough
    assert not owns(visit("glossary")) and KEY not in caplog.text
    for offered in (KEY, "wröng"):
        app = AppTest.from_file(ROOT / "app.py", default_timeout=60)
        app.query_params["owner"] = offered
        assert owns(ran(app)) == (offered == KEY)
        assert "owner" not in app.query_params and "dropped" not in words(app)


def test_a_short_key_is_not_used(connect, monkeypatch):
    monkeypatch.setenv("PACVIZ_OWNER_KEY", "1234")
    connect("192.0.2.7", PROXIED, {"pacviz-owner": "1234"})
    assert not owns(visit("glossary"))


@pytest.mark.parametrize(("setting", "peer", "owner"), [("0", "192.0.2.7", True), ("1", "127.0.0.1", False)])
def test_the_variable_decides_for_everyone(connect, monkeypatch, setting, peer, owner):
    monkeypatch.setenv("PACVIZ_CLASSROOM", setting)
    connect(peer, HERE)
    assert owns(visit("glossary")) == owner


@pytest.mark.parametrize(
    ("before", "classroom", "after"), [("", False, ""), ("1", False, "1"), ("0", False, "0"), ("0", True, "1")]
)
def test_pacviz_app_keeps_the_variable_unless_it_opens_a_classroom(monkeypatch, before, classroom, after):
    monkeypatch.setenv("PACVIZ_CLASSROOM", before)
    monkeypatch.setattr(streamlit_adapter, "run_command", lambda _: None)
    server.serve(0, classroom, None)
    assert os.environ.get("PACVIZ_CLASSROOM") == after


@pytest.mark.parametrize(("peer", "told"), [("127.0.0.1", True), ("192.0.2.7", False)])
def test_only_the_owner_reads_the_details_of_a_crash(connect, monkeypatch, peer, told):
    connect(peer, HERE)
    app = visit()
    monkeypatch.setattr(panels.wording, "promise", lambda _: int("a private path"))
    shown = app.run().exception[0]
    assert ("a private path" in shown.message) == told == bool(shown.stack_trace)
