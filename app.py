"""The app's entry point: `streamlit run app.py`."""

import streamlit as st

from pacviz import ui
from pacviz.ui import routes

if __name__ == "__main__":  # Streamlit's test runner runs this file as a script
    ui.run_app()
else:
    app = st.App(ui.run_app, routes=routes.routes(), middleware=routes.MIDDLEWARE, lifespan=routes.lifespan)
