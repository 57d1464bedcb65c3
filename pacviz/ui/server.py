"""Starting Streamlit with pacviz's own configuration, from any folder."""

import os
import socket
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil
import streamlit as st

from pacviz.common.errors import InputError
from pacviz.ui import streamlit_adapter

LOOPBACK = "127.0.0.1"
_EVERY_INTERFACE = ("0.0.0.0", "::", None)


def app_folder() -> Path:
    """Where app.py is: inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parents[1]
    in_wheel = package / "site"
    return in_wheel if (in_wheel / "app.py").exists() else package.parent


def _flags(options: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, value in options.items():
        if isinstance(value, dict):
            yield from _flags(value, f"{prefix}{name}.")
        else:
            yield f"--{prefix}{name}={value}"


def _network_addresses() -> list[str]:
    """This machine's IPv4 addresses, read from its interfaces, so that nothing is sent."""
    entries = [entry for interface in psutil.net_if_addrs().values() for entry in interface]
    addresses = [entry.address for entry in entries if entry.family == socket.AF_INET]
    return [address for address in addresses if not address.startswith(("127.", "169.254."))]


def hosts_for_others() -> list[str]:
    """The addresses at which other computers reach this server. There are none if it listens only on loopback."""
    listens_at = st.get_option("server.address")
    if listens_at in _EVERY_INTERFACE:
        return _network_addresses()
    return [] if listens_at in (LOOPBACK, "localhost", "::1") else [listens_at]


def welcome() -> None:
    """Prints the app's addresses, and opens a browser unless the server is headless.

    Streamlit's own welcome is switched off, since it may ask an outside host for this machine's address.
    """
    listens_at = st.get_option("server.address")
    own_host = "localhost" if listens_at in _EVERY_INTERFACE else listens_at
    if os.environ.get("PACVIZ_CLASSROOM") == "1":
        print("Give the class this link. Training, uploads and equation entry are off.")
    else:
        print("pacviz is running. Ctrl+C stops it.")
    for host in hosts_for_others() or [own_host]:
        print(f"  {streamlit_adapter.server_url(host)}", flush=True)
    if not st.get_option("server.headless"):
        streamlit_adapter.open_browser(streamlit_adapter.server_url(own_host))


def serve(port: int, classroom: bool, lessons: Path | None) -> None:
    """Runs the app until it is interrupted.

    Args:
        port: The port to listen on.
        classroom: Listen on every network interface, with every visitor a guest. Otherwise it listens on loopback.
        lessons: A folder of lessons to show in place of the bundled ones.
    """
    with socket.socket() as probe:
        if probe.connect_ex((LOOPBACK, port)) == 0:
            raise InputError(f"Port {port} is in use. Stop the other server, or choose another with --port.")
    options = tomllib.loads((app_folder() / ".streamlit" / "config.toml").read_text(encoding="utf-8"))
    options["server"]["port"] = port
    if classroom:
        os.environ["PACVIZ_CLASSROOM"] = "1"
        options["server"] |= {"address": "0.0.0.0", "headless": True}
    if lessons:
        os.environ["PACVIZ_LESSONS"] = str(lessons.absolute())
    # The configuration goes in as flags, which no file in the user's own folder can override.
    streamlit_adapter.run_command(["run", str(app_folder() / "app.py"), *_flags(options)])
