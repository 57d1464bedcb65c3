"""What the server answers besides Streamlit's own protocol: the browser's scripts, and frames for a moving slider."""

import asyncio
import contextlib
import gzip
import hashlib
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Annotated

import streamlit as st
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from streamlit import cli_util, file_util
from streamlit.url_util import make_url_path
from streamlit.web.server import server_util

from pacviz.report.exports import CHART_SCRIPT, plotly_folder
from pacviz.ui import frames
from pacviz.ui.catalogue import ON_PAGES, SHARED

_LONGEST_REQUEST = 4_000  # bytes
_SLIDERS = {key for key, control in (SHARED | ON_PAGES).items() if control.kind == "slider"}
_worker = ThreadPoolExecutor(1, "frames")  # interleaved on one interpreter, frames would all finish late


class _Move(BaseModel):
    token: str
    rerun: int
    number: int
    moves: dict[str, Annotated[str, Field(max_length=40)] | None]


@cache
def _script(name: str) -> bytes:
    if name == "plotly":
        return (plotly_folder() / "plotly.min.js").read_bytes()
    ours = (path.read_text(encoding="utf-8") for path in sorted((Path(__file__).parent / "scripts").glob("*.js")))
    katex = next(Path(file_util.get_static_dir()).glob("static/js/katex.*.js"))  # the one that Streamlit ships
    urls = f'const PLOTLY_URL = "{script_url("plotly")}", KATEX_URL = "../static/js/{katex.name}";'
    return "\n".join([urls, CHART_SCRIPT, *ours]).encode()


@cache
def script_url(name: str) -> str:
    """Relative to any page. It changes with the content, so a browser may keep the script for good."""
    return f"pacviz/{name}.js?{hashlib.sha256(_script(name)).hexdigest()[:12]}"


@cache
def _compressed(name: str) -> bytes:
    return gzip.compress(_script(name), 6)


def _serve_script(request: Request) -> Response:
    name, headers = Path(request.url.path).stem, {"Cache-Control": "public, immutable, max-age=31536000"}
    if "gzip" not in request.headers.get("Accept-Encoding", ""):
        return Response(_script(name), headers=headers, media_type="text/javascript")
    headers |= {"Content-Encoding": "gzip", "Vary": "Accept-Encoding"}
    return Response(_compressed(name), headers=headers, media_type="text/javascript")


async def _serve_frame(request: Request) -> Response:
    """The parts of the page that a move changes, or null where it takes a rerun."""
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
    parts = await asyncio.wrap_future(_worker.submit(visitor.move, move.rerun, move.number, move.moves))
    if parts is None:
        return Response(b"null", media_type="application/json")
    members = b",".join(b"%b:%b" % (to_json(name), part) for name, part in parts.items())
    return Response(b"{%b}" % members, media_type="application/json")


def routes() -> list[Route]:
    base = make_url_path(st.get_option("server.baseUrlPath"), "pacviz")
    scripts = [Route(f"{base}/{name}.js", _serve_script) for name in ("plotly", "app")]
    return [*scripts, Route(f"{base}/frame", _serve_frame, methods=["POST"])]


@contextlib.asynccontextmanager
async def lifespan(_app: object) -> AsyncIterator[None]:
    """Streamlit opens a browser for a plain script, but not for an app with routes."""
    if not st.get_option("server.headless"):
        address = server_util.get_display_address(st.get_option("server.address") or "localhost")
        asyncio.get_running_loop().call_soon(cli_util.open_browser, server_util.get_url(address))
    yield
