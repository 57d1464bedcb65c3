"""The scripts that the server sends to the browser, and the page that starts to load them."""

import gzip
import hashlib
from functools import cache
from pathlib import Path

from pacviz.report.exports import CHART_SCRIPT, plotly_folder
from pacviz.ui import streamlit_adapter

NAMES = ("plotly", "app")


@cache
def script(name: str) -> bytes:
    """One of the `NAMES`: plotly.js as the plotly package ships it, or all of our own scripts as one module."""
    if name == "plotly":
        return (plotly_folder() / "plotly.min.js").read_bytes()
    urls = [f'const PLOTLY_URL = "{url("plotly")}";', f'const KATEX_URL = "../{streamlit_adapter.katex_path()}";']
    ours = [path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parent.glob("scripts/*.js"))]
    return "\n".join([*urls, CHART_SCRIPT, *ours]).encode()


@cache
def compressed(name: str) -> bytes:
    return gzip.compress(script(name), compresslevel=6)


@cache
def url(name: str) -> str:
    """The script's address, relative to any page. It changes with the content, so a browser may cache it for good."""
    return f"pacviz/{name}.js?{hashlib.sha256(script(name)).hexdigest()[:12]}"


@cache
def index() -> str:
    """Streamlit's page with our script added, which would otherwise be asked for only once the first chart is due."""
    ours = f'<script type="module" src="{url("app")}"></script>'
    return streamlit_adapter.index_page().replace("</head>", f"{ours}</head>")
