"""The app's entry point: `streamlit run app.py`."""

from pacviz import ui

ui.run_app()
