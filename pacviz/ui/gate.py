"""Requests that the server refuses before Streamlit sees them."""

from urllib.parse import urlsplit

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
    host = rights.host_name(origin)
    return not host or (urlsplit(origin).netloc != headers.get("Host") and host not in rights.allowed_origins())


def _is_guests_upload(request: HTTPConnection) -> bool:
    """A guest may send the server nothing but a slider's move."""
    if request.scope["method"] in _READING_METHODS or request.scope["path"] == streamlit_adapter.route_path(FRAME_PATH):
        return False
    peer = request.client.host if request.client else ""
    return not rights.Connection(peer, request.headers, request.cookies).is_owners


class Gate:
    """ASGI middleware that refuses a foreign page's WebSocket, and a guest's upload without reading it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] == "websocket" and _is_from_foreign_page(Headers(scope=scope)):
            answer = WebSocketClose()
        elif scope["type"] == "http" and _is_guests_upload(HTTPConnection(scope)):
            answer = PlainTextResponse("Only the owner may upload.", 403)
        await answer(scope, receive, send)
