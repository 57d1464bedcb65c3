"""Starting Streamlit with pacviz's own configuration, from any folder."""

import contextlib
import os
import socket
import threading
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
from streamlit import net_util
from streamlit.web import cli

from pacviz.common.errors import InputError
from pacviz.ui.rights import is_owner

LOOPBACK = "127.0.0.1"
_PATIENCE_SECONDS = 5
_turn = threading.Lock()


def app_folder() -> Path:
    """Where app.py is: inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / "site" if (package / "site" / "app.py").exists() else package.parent


def _flags(options: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in options.items():
        if isinstance(value, dict):
            yield from _flags(value, f"{prefix}{name}.")
        else:
            yield f"--{prefix}{name}={value}"


def streamlit_arguments(port: int, classroom: bool) -> list[str]:
    """The configuration goes in as flags, which no file in the user's own folder can override."""
    options = tomllib.loads((app_folder() / ".streamlit" / "config.toml").read_text(encoding="utf-8"))
    options["server"]["port"] = port
    if classroom:
        options["server"] |= {"address": "0.0.0.0", "headless": True, "maxUploadSize": 0}
        # On a wildcard address, Streamlit's welcome message asks an outside host for this machine's address.
        options["logger"] = {"hideWelcomeMessage": True}
    return ["run", str(app_folder() / "app.py"), *_flags(options)]


def local_addresses() -> list[str]:
    """Read from the network interfaces; nothing is sent."""
    found = (entry for entries in psutil.net_if_addrs().values() for entry in entries if entry.family == socket.AF_INET)
    return [entry.address for entry in found if not entry.address.startswith(("127.", "169.254."))]


def stay_offline() -> None:
    """Streamlit asks an outside host for this machine's address when a foreign page tries to connect."""
    for lookup in ("get_external_ip", "get_internal_ip"):
        setattr(net_util, lookup, lambda: None)


@contextlib.contextmanager
def taking_turns() -> Iterator[None]:
    """A class's reruns go one at a time: interleaved, they cost more and all finish late. None waits for ever."""
    taken = not is_owner() and _turn.acquire(timeout=_PATIENCE_SECONDS)
    try:
        yield
    finally:
        if taken:
            _turn.release()


def serve(port: int, classroom: bool, lessons: Path | None) -> None:
    with socket.socket() as probe:
        if probe.connect_ex((LOOPBACK, port)) == 0:
            raise InputError(f"Port {port} is in use. Stop the other server, or choose another with --port.")
    if classroom:
        os.environ["PACVIZ_CLASSROOM"] = "1"
    if lessons:
        os.environ["PACVIZ_LESSONS"] = str(lessons.absolute())
    if classroom:
        links = [f"  http://{address}:{port}" for address in local_addresses() or [LOOPBACK]]
        print("Give the class this link. Training, uploads and equation entry are off.", *links, sep="\n", flush=True)
    stay_offline()
    cli.main(streamlit_arguments(port, classroom), prog_name="streamlit")
