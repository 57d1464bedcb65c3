"""What the server answers besides Streamlit's own protocol: our scripts, and frames for a moving slider."""

import asyncio
import contextlib
import gc
import threading
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated

import streamlit as st
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from pacviz.ui import assets, frames, gate, rights, server
from pacviz.ui.catalogue import ON_PAGES, SHARED
from pacviz.ui.menu import PAGES
from pacviz.ui.streamlit_adapter import route_path

MIDDLEWARE = [Middleware(gate.guard)]
_MOST_BYTES_IN_A_MOVE = 4_000
_SLIDERS = {key for key, control in (SHARED | ON_PAGES).items() if control.kind == "slider"}
_frame_thread = ThreadPoolExecutor(1, "frames")  # Interleaved on one interpreter, frames would all finish late.


class _Move(BaseModel):
    """What moves.js posts. The fields are the arguments of `Visitor.move`, and the token that names the visitor."""

    token: str
    rerun: int
    number: int
    moves: dict[str, Annotated[str, Field(max_length=40)] | None]


def _serve_index(_request: Request) -> Response:
    return HTMLResponse(assets.index(), headers={"Cache-Control": "no-cache"})


def _serve_script(name: str, _request: Request) -> Response:
    headers = {"Cache-Control": "public, immutable, max-age=31536000", "Content-Encoding": "gzip"}
    return Response(assets.compressed(name), headers=headers, media_type="text/javascript")


async def _serve_frame(request: Request) -> Response:
    """Answers with the parts of the page that a move changes, null if it takes a rerun, or "overtaken" during one."""
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MOST_BYTES_IN_A_MOVE:
            return Response("The request is too long to be a slider's move.", 413)
    try:
        move = _Move.model_validate_json(body)
    except ValidationError:
        return Response("The request is not a slider's move.", 400)
    if not move.moves.keys() <= _SLIDERS:
        return Response("Only sliders can be moved.", 400)
    visitor = frames.visitor_with(move.token)
    if not visitor:
        return Response("This visit has ended.", 404)
    try:
        parts = await asyncio.wrap_future(_frame_thread.submit(visitor.move, move.rerun, move.number, move.moves))
    except frames.OvertakenError:
        return JSONResponse("overtaken")
    if parts is None:
        return JSONResponse(None)
    members = b",".join(b"%b:%b" % (to_json(name), part) for name, part in parts.items())  # Each is JSON already.
    return Response(b"{%b}" % members, media_type="application/json")


def routes() -> list[Route]:
    frame = Route(route_path(gate.FRAME_PATH), _serve_frame, methods=["POST"])
    pages = [Route(route_path(key), _serve_index) for key in ("", *PAGES)]
    scripts = [Route(route_path(f"pacviz/{name}.js"), partial(_serve_script, name)) for name in assets.NAMES]
    return [frame, *pages, *scripts]


@contextlib.asynccontextmanager
async def lifespan(_app: st.App) -> AsyncIterator[None]:
    """What `st.App` does as the server starts: prepare the largest script, and say where the app is."""
    gc.set_threshold(100_000)  # Collecting often would search the caches again and again, and find next to nothing.
    threading.Thread(target=assets.compressed, args=("plotly",), daemon=True).start()
    asyncio.get_running_loop().call_soon(server.welcome)
    if not rights.trusts_this_machine():
        rights.print_owners_link()
    yield
