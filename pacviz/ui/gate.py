"""Requests that the server refuses before Streamlit sees them."""

import streamlit as st
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from pacviz.ui import rights, streamlit_adapter

FRAME_PATH = "pacviz/frame"
_READING_METHODS = ("GET", "HEAD", "OPTIONS")


def _is_from_foreign_page(headers: Headers) -> bool:
    """Streamlit would refuse it too, but only after asking an outside host for this machine's address."""
    origin = headers.get("Origin")
    if origin is None or not st.get_option("server.enableCORS"):
        return False
    is_own_page = origin.partition("://")[2] == headers.get("Host")
    return not is_own_page and rights.host_name(origin) not in rights.allowed_origins()


def _is_guests_upload(request: HTTPConnection) -> bool:
    """A guest may send the server nothing but a slider's move."""
    if request.scope["method"] in _READING_METHODS or request.scope["path"] == streamlit_adapter.route_path(FRAME_PATH):
        return False
    peer = request.client.host if request.client else ""
    return not rights.is_owners_request(peer, request.headers, request.cookies)


def guard(app: ASGIApp) -> ASGIApp:
    """ASGI middleware that refuses a foreign page's WebSocket, and a guest's upload without reading it."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        answer = app
        if scope["type"] == "websocket" and _is_from_foreign_page(Headers(scope=scope)):
            answer = WebSocketClose()
        elif scope["type"] == "http" and _is_guests_upload(HTTPConnection(scope)):
            answer = PlainTextResponse("Only the owner may upload.", 403)
        await answer(scope, receive, send)

    return guarded
