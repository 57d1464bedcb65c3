"""Stands in for app.py, because `AppTest.switch_page` would run a page without its shell."""

import streamlit as st

from pacviz import ui
from pacviz.ui.menu import navigate

if page := st.session_state.pop("open", None):
    st.switch_page(navigate()[1][page], query_params=st.session_state.pop("link"))
ui.run_app()
