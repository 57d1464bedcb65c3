"""Everything that the app uses of Streamlit beyond its public interface.

Any release of Streamlit may change these names, so no other module imports them. tests/ui/test_adapters.py checks
them, and pyproject.toml accepts only the releases that pass.
"""

import dataclasses
import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit import cli_util, config, file_util, url_util
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.runtime.fragment import MemoryFragmentStorage
from streamlit.runtime.scriptrunner_utils.exceptions import StopException
from streamlit.runtime.scriptrunner_utils.script_requests import ScriptRequests
from streamlit.runtime.scriptrunner_utils.script_run_context import add_script_run_ctx, get_script_run_ctx
from streamlit.runtime.scriptrunner_utils.script_run_context_attr import SCRIPT_RUN_CONTEXT_ATTR_NAME
from streamlit.runtime.scriptrunner_utils.shared_run_state import SharedRunState
from streamlit.runtime.state import SafeSessionState, SessionState
from streamlit.web import cli
from streamlit.web.server import server_util

_STATIC_FOLDER = Path(file_util.get_static_dir())
open_browser = cli_util.open_browser  # Unlike the standard library's, it keeps the browser out of the terminal.


def run_command(arguments: list[str]) -> None:
    cli.main(arguments, prog_name="streamlit")


def route_path(path: str) -> str:
    """The path of one of our routes, under the base path that the server was given."""
    return url_util.make_url_path(st.get_option("server.baseUrlPath"), path)


def server_url(host: str) -> str:
    """The app's address at that host, with the server's scheme, port and base path."""
    return server_util.get_url(server_util.get_display_address(host))


def index_page() -> str:
    """The HTML with which Streamlit starts in a browser."""
    return (_STATIC_FOLDER / "index.html").read_text(encoding="utf-8")


def katex_path() -> str:
    """Where the server has Streamlit's own copy of KaTeX, relative to any page."""
    (script,) = _STATIC_FOLDER.glob("static/js/katex.*.js")
    return script.relative_to(_STATIC_FOLDER).as_posix()


def is_serving() -> bool:
    """Whether a server, or Streamlit's test runner, is running in this process."""
    return st.runtime.exists()


def is_test_runner() -> bool:
    """Whether the script is being run by Streamlit's `AppTest`, with no browser."""
    return bool(config.get_option("global.appTest"))


def is_history_navigation() -> bool:
    """Whether the browser's address started this rerun, as it does after Back."""
    context = get_script_run_ctx()
    return bool(context and context.is_history_navigation)


@lru_cache(maxsize=2)
def _registered(_runtime: object, name: str, script: str) -> Callable[..., Any]:
    return st.components.v2.component(name, js=script, isolate_styles=False)


def component(name: str, script: str) -> Callable[..., Any]:
    """The function that mounts a script in the page. It is registered once with each server, as Streamlit requires."""
    return _registered(st.runtime.get_instance(), name, script)


class Replayer:
    """Runs scripts as the visitor of the current rerun, later and on any thread, and sends the browser nothing."""

    def __init__(self) -> None:
        context = get_script_run_ctx()
        assert context
        self._context = context

    def session_state(self) -> dict[str, object]:
        """A copy of the visitor's `st.session_state` as it is now."""
        return self._context.session_state.filtered_state

    def run(self, script: Callable[[], None], session_state: dict[str, object]) -> list[str]:
        """Runs `script` with that `st.session_state`, and returns a hash of each thing that it drew."""
        hashes: list[str] = []
        requests = ScriptRequests()

        def collect(message: ForwardMsg) -> None:
            if requests.on_scriptrunner_yield():
                raise StopException
            hashes.append(message.hash)

        context = dataclasses.replace(
            self._context,
            _enqueue=collect,
            session_state=SafeSessionState(SessionState(_old_state=session_state), lambda: None),
            script_requests=requests,
            fragment_storage=MemoryFragmentStorage(),
            shared=SharedRunState(),
            cursors={},
            cached_message_hashes=frozenset(),  # A reference to what the browser has cached has no hash to compare.
            yield_check=lambda: None,
        )
        thread = threading.current_thread()
        add_script_run_ctx(thread, context)
        try:
            script()
        except StopException as stop:
            raise RuntimeError("The script called st.rerun or st.stop.") from stop
        finally:  # The thread serves every visitor, so it must not keep this one's rights.
            delattr(thread, SCRIPT_RUN_CONTEXT_ATTR_NAME)
        return hashes
