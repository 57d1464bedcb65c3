"""What the server answers besides Streamlit's own protocol: the assets, and frames for a moving slider."""

import asyncio
import contextlib
import threading
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated

import streamlit as st
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route
from streamlit import cli_util
from streamlit.url_util import make_url_path
from streamlit.web.server import server_util

from pacviz.ui import assets, frames
from pacviz.ui.catalogue import ON_PAGES, SHARED
from pacviz.ui.menu import PAGES

_LONGEST_REQUEST = 4_000  # bytes
_SLIDERS = {key for key, control in (SHARED | ON_PAGES).items() if control.kind == "slider"}
_worker = ThreadPoolExecutor(1, "frames")  # interleaved on one interpreter, frames would all finish late


class _Move(BaseModel):
    token: str
    rerun: int
    number: int
    moves: dict[str, Annotated[str, Field(max_length=40)] | None]


def _serve_index(_request: Request) -> Response:
    return HTMLResponse(assets.index(), headers={"Cache-Control": "no-cache"})


def _serve_script(name: str, request: Request) -> Response:
    headers = {"Cache-Control": "public, immutable, max-age=31536000"}
    if "gzip" not in request.headers.get("Accept-Encoding", ""):
        return Response(assets.script(name), headers=headers, media_type="text/javascript")
    headers |= {"Content-Encoding": "gzip", "Vary": "Accept-Encoding"}
    return Response(assets.compressed(name), headers=headers, media_type="text/javascript")


async def _serve_frame(request: Request) -> Response:
    """The parts of the page that a move changes, null where it takes a rerun, or "overtaken" during one."""
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _LONGEST_REQUEST:
            return Response("The request is too long to be a slider's move.", 413)
    try:
        move = _Move.model_validate_json(body)
    except ValidationError:
        return Response("The request is not a slider's move.", 400)
    if not move.moves.keys() <= _SLIDERS:
        return Response("Only sliders can be moved.", 400)
    if not (visitor := frames.visitor_with(move.token)):
        return Response("This visit has ended.", 404)
    try:
        parts = await asyncio.wrap_future(_worker.submit(visitor.move, move.rerun, move.number, move.moves))
    except frames.OvertakenError:
        return Response(b'"overtaken"', media_type="application/json")
    if parts is None:
        return Response(b"null", media_type="application/json")
    members = b",".join(b"%b:%b" % (to_json(name), part) for name, part in parts.items())
    return Response(b"{%b}" % members, media_type="application/json")


def routes() -> list[Route]:
    def at(path: str) -> str:
        return make_url_path(st.get_option("server.baseUrlPath"), path)

    pages = [Route(at(key), _serve_index) for key in ("", *PAGES)]
    scripts = [Route(at(f"pacviz/{name}.js"), partial(_serve_script, name)) for name in assets.NAMES]
    return [Route(at("pacviz/frame"), _serve_frame, methods=["POST"]), *pages, *scripts]


@contextlib.asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    """Streamlit opens a browser for a plain script, but not for an app with routes."""
    threading.Thread(target=assets.compressed, args=("plotly",), daemon=True).start()
    if not st.get_option("server.headless"):
        address = server_util.get_display_address(st.get_option("server.address") or "localhost")
        asyncio.get_running_loop().call_soon(cli_util.open_browser, server_util.get_url(address))
    yield
