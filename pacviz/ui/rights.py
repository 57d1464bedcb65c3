"""Who is the owner. Every other visitor has classroom rights: the bundled runs, and nothing that trains or stores."""

import contextlib
import ipaddress
import logging
import os
import secrets
from collections.abc import Iterator
from functools import cache
from urllib.parse import quote, unquote, urlsplit

import streamlit as st
from streamlit import config

from pacviz.common.errors import InputError

_PARAMETER, _COOKIE = "owner", "pacviz-owner"
_SHORTEST_KEY = 16
_RANDOM_KEY = secrets.token_urlsafe(24)
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-", "X-Real-Ip", "Via")  # how their names begin
log = logging.getLogger("pacviz")


def _key() -> str:
    chosen = os.environ.get("PACVIZ_OWNER_KEY", "")
    return chosen if len(chosen) >= _SHORTEST_KEY else _RANDOM_KEY


def _is_key(text: str) -> bool:
    return secrets.compare_digest(text.encode(), _key().encode())


def _is_loopback(name: str | None) -> bool:
    try:
        return name == "localhost" or ipaddress.ip_address((name or "").removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


def _at_this_machine() -> bool:
    """A proxy connects from loopback too, and so does a foreign page whose name was rebound to it. Headers tell."""
    headers = st.context.headers
    host = f"//{headers.get('Host', '')}"
    try:
        names = [urlsplit(host).hostname, urlsplit(headers.get("Origin", host)).hostname]
    except ValueError:
        return False
    peer = st.context.ip_address or "localhost"  # Streamlit gives None for loopback
    return all(map(_is_loopback, [peer, *names])) and not any(name.startswith(_PROXY_HEADERS) for name in headers)


@cache
def _tell_the_terminal() -> None:
    if _key() != _RANDOM_KEY:
        return
    if os.environ.get("PACVIZ_OWNER_KEY"):
        log.warning("PACVIZ_OWNER_KEY is not used, since it has fewer than %d characters.", _SHORTEST_KEY)
    log.warning("A visitor was given classroom rights. For the owner's, add ?owner=%s to the address.", _RANDOM_KEY)


def _admit() -> str:
    """The key that this visitor holds, if any. It leaves the address at once, so that no copied link has it."""
    if offered := st.query_params.get(_PARAMETER, ""):
        del st.query_params[_PARAMETER]
        st.session_state["owners_link"] = "right" if _is_key(offered) else "wrong"
    if not st.context.headers:  # the visitor has gone, or Streamlit's test runner never connected
        return _key() if config.get_option("global.appTest") else ""
    local = not os.environ.get("PACVIZ_OWNER_KEY") and _at_this_machine()
    return _key() if local or _is_key(offered) or _is_key(unquote(st.context.cookies.get(_COOKIE, ""))) else ""


def is_owner() -> bool:
    """Of the visitor whose script is running. A server's other threads have no visitor, and get classroom rights."""
    if st.runtime.exists() and "owners_key" not in st.session_state:
        st.session_state["owners_key"] = _admit()
    if (for_all := os.environ.get("PACVIZ_CLASSROOM")) in ("0", "1"):
        return for_all == "0"
    if not st.runtime.exists() or _is_key(st.session_state["owners_key"]):
        return True
    _tell_the_terminal()
    return False


def require_owner() -> None:
    if not is_owner():
        raise InputError("Training, uploads and equation entry are switched off in the classroom.")


@contextlib.contextmanager
def visit() -> Iterator[None]:
    """Around a whole page. The configuration hides a crash's details from everyone, so the owner gets them here."""
    owner = is_owner()
    try:
        yield
    except Exception as error:
        if not owner:
            raise
        log.exception("The page failed.")
        st.exception(error)
    link = st.session_state.get("owners_link")
    if link == "right":  # a reload is a new visit, with no key in its address
        secure = "(location.protocol == 'https:' ? '; Secure' : '')"
        cookie = f"'{_COOKIE}={quote(_key())}; path=/; SameSite=Strict' + {secure}"
        st.html(f"<script>document.cookie = {cookie}</script>", unsafe_allow_javascript=True)
    elif link == "wrong" and not owner:
        del st.session_state["owners_link"]
        st.toast("That owner's link is not valid here, so you have classroom rights.", duration="long")
