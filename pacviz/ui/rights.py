"""Deciding who is the owner. Every other visitor is a guest, who sees the bundled runs and cannot train or store.

The owner is whoever holds the owner's key. Being at this machine is enough too, but only while the server is set to
answer at loopback alone: a proxy connects from loopback, and a script behind it can send any header it likes.
"""

import contextlib
import ipaddress
import logging
import os
import secrets
from collections.abc import Iterator, Mapping
from functools import cache
from urllib.parse import quote, unquote, urlsplit

import streamlit as st

from pacviz.common.errors import InputError
from pacviz.ui import streamlit_adapter

_LINK_PARAMETER = "owner"
_COOKIE = "pacviz-owner"
_SHORTEST_KEY = 16
_RANDOM_KEY = secrets.token_urlsafe(24)
_PROXY_HEADER_PREFIXES = ("forwarded", "x-forwarded-", "x-real-ip", "via")
log = logging.getLogger("pacviz")


def _key() -> str:
    chosen = os.environ.get("PACVIZ_OWNER_KEY", "")
    return chosen if len(chosen) >= _SHORTEST_KEY else _RANDOM_KEY


def _is_key(text: str) -> bool:
    return secrets.compare_digest(text.encode(), _key().encode())


def _everyone_is_owner() -> bool | None:
    """What PACVIZ_CLASSROOM decides for all visitors, or None if it is not set."""
    return {"0": True, "1": False}.get(os.environ.get("PACVIZ_CLASSROOM", ""))


def host_name(address: str) -> str:
    """The host of a URL or of a `Host` header, in lower case. It is empty if the address is malformed."""
    try:
        return urlsplit(address if "://" in address else f"//{address}").hostname or ""
    except ValueError:
        return ""


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return False


def allowed_origins() -> list[str]:
    """The hosts whose pages the server is set to let connect, besides its own pages."""
    addresses = [st.get_option("browser.serverAddress"), *st.get_option("server.corsAllowedOrigins")]
    return [host_name(address.strip()) for address in addresses]


def trusts_this_machine() -> bool:
    """Whether a visitor at this machine is the owner without the key."""
    if os.environ.get("PACVIZ_OWNER_KEY") or _everyone_is_owner() is not None:
        return False
    listens_at = st.get_option("server.address") or "0.0.0.0"
    hosts = [listens_at, *st.get_option("server.allowedHosts"), *allowed_origins()]
    return st.get_option("server.enableCORS") and all(map(_is_loopback, hosts))


def _has_proxy_header(headers: Mapping[str, str]) -> bool:
    return any(name.lower().startswith(_PROXY_HEADER_PREFIXES) for name in headers)


def is_owners_request(peer: str, headers: Mapping[str, str], cookies: Mapping[str, str]) -> bool:
    """Whether a request from the address `peer` has the owner's rights. The headers' names must ignore case."""
    if _everyone_is_owner() is not None:
        return bool(_everyone_is_owner())
    # A proxy connects from loopback too, and so does a foreign page whose name was rebound to it.
    host = headers.get("Host", "")
    names = [peer, host_name(host), host_name(headers.get("Origin", host))]
    is_local = all(map(_is_loopback, names)) and not _has_proxy_header(headers)
    return _is_key(unquote(cookies.get(_COOKIE, ""))) or (is_local and trusts_this_machine())


@cache
def print_owners_link() -> None:
    """Prints the random key in the terminal, once, if it is the one in use."""
    if _key() != _RANDOM_KEY or _everyone_is_owner() is not None:
        return
    if os.environ.get("PACVIZ_OWNER_KEY"):
        log.warning("PACVIZ_OWNER_KEY is not used, since it has fewer than %d characters.", _SHORTEST_KEY)
    log.warning("Guests cannot train or see your runs. To be the owner, add ?owner=%s to the address.", _RANDOM_KEY)


def _admit() -> bool:
    """Whether a new visitor is the owner. A key leaves the address at once, so that no copied link has it."""
    if _is_key(st.query_params.pop(_LINK_PARAMETER, "")):
        st.session_state["came_by_owners_link"] = True
        return True
    if not st.context.headers:  # The visitor has gone, or this is Streamlit's test runner, which never connects.
        return streamlit_adapter.is_test_runner()
    peer = st.context.ip_address or "localhost"  # Streamlit gives None for loopback.
    return is_owners_request(peer, st.context.headers, st.context.cookies)


def is_owner() -> bool:
    """Whether the visitor whose script is running is the owner. A server's other threads count as guests."""
    if streamlit_adapter.is_serving() and "admitted" not in st.session_state:
        st.session_state["admitted"] = _admit()
    for_everyone = _everyone_is_owner()
    if for_everyone is not None:
        return for_everyone
    return not streamlit_adapter.is_serving() or st.session_state["admitted"]


def require_owner() -> None:
    """Raises an `InputError` for a guest."""
    if not is_owner():
        raise InputError("Training, uploads and equation entry are switched off in the classroom.")


def unlisted_host() -> str | None:
    """The foreign name by which the visitor came, if the server still trusts this machine and no proxy added a header.

    Through such a proxy a script could pass for local. So the app must not work until the name is listed, which ends
    that trust.
    """
    host = host_name(st.context.headers.get("Host", "localhost"))
    is_foreign = not _is_loopback(host) and not _has_proxy_header(st.context.headers)
    return host if is_foreign and trusts_this_machine() else None


@contextlib.contextmanager
def visit() -> Iterator[None]:
    """Surrounds a whole page. The configuration hides a crash's details from everyone, so the owner gets them here."""
    owner = is_owner()
    if not owner:
        print_owners_link()
    try:
        yield
    except Exception as error:
        if not owner:
            raise
        log.exception("The page failed.")
        st.exception(error)
    if "came_by_owners_link" in st.session_state:  # A reload is a new visit, with no key in its address.
        secure = "(location.protocol == 'https:' ? '; Secure' : '')"
        cookie = f"'{_COOKIE}={quote(_key())}; path=/; SameSite=Strict' + {secure}"
        st.html(f"<script>document.cookie = {cookie}</script>", unsafe_allow_javascript=True)
