"""The private parts of Streamlit and of plotly.js still behave as their adapters assume, and are used nowhere else."""

import re

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

from pacviz.ui import assets, streamlit_adapter
from tests.conftest import ROOT
from tests.ui.conftest import ran

ONLY_FOR_ANNOTATIONS = ("DeltaGenerator", "StreamlitPage", "UploadedFile")


def test_no_other_module_imports_a_private_part_of_streamlit():
    for path in [*ROOT.glob("pacviz/ui/*.py"), *ROOT.glob("pages/*.py"), ROOT / "app.py"]:
        uses = re.findall(r"from streamlit\b.*|import streamlit\..*|\bst\.runtime\b", path.read_text(encoding="utf-8"))
        private = [use for use in uses if not use.endswith(ONLY_FOR_ANNOTATIONS)]
        assert bool(private) == (path.name == "streamlit_adapter.py"), path


def test_no_other_script_uses_a_private_part_of_plotly():
    for path in ROOT.glob("pacviz/**/*.js"):
        private = re.findall(r"\._\w+|\.calcdata|Plotly\.Snapshot", path.read_text(encoding="utf-8"))
        assert bool(private) == (path.name == "plotly_adapter.js"), path


def test_no_other_script_names_a_private_part_of_streamlits_page():
    for path in [*ROOT.glob("pacviz/**/*.js"), *ROOT.glob("pacviz/ui/*.py"), *ROOT.glob("pages/*.py")]:
        private = re.findall(r"data-test|PopStateEvent|history\.\w+ =", path.read_text(encoding="utf-8"))
        assert bool(private) == (path.name == "streamlit_adapter.js"), path


def test_streamlits_page_takes_our_script_and_it_ships_katex():
    assert assets.index().count(assets.url("app")) == 1
    assert re.fullmatch(r"static/js/katex\.[\w-]+\.js", streamlit_adapter.katex_path())


def test_addresses_follow_the_servers_settings():
    assert re.fullmatch(r"http://localhost:\d+", streamlit_adapter.server_url("0.0.0.0"))
    assert streamlit_adapter.route_path("pacviz/frame") == "/pacviz/frame"
    assert not streamlit_adapter.is_serving() and not streamlit_adapter.is_test_runner()


def keep_a_replayer():
    import streamlit as st

    from pacviz.ui import streamlit_adapter

    st.session_state["replayer"] = streamlit_adapter.Replayer()
    st.session_state["flags"] = [streamlit_adapter.is_test_runner(), streamlit_adapter.is_history_navigation()]
    st.session_state["word"] = "shown"


def test_a_replay_reports_what_it_drew_and_leaves_the_session_alone():
    def script():
        st.text(st.session_state["word"])
        st.session_state["word"] = "changed"

    app = ran(AppTest.from_function(keep_a_replayer))
    replayer = app.session_state["replayer"]
    first, again, other = (replayer.run(script, {"word": word}) for word in ("a", "a", "b"))
    assert len(first) == 1 and first == again != other
    assert replayer.session_state()["word"] == "shown" and app.session_state["flags"] == [True, False]
    with pytest.raises(RuntimeError, match="rerun"):
        replayer.run(st.rerun, {})
