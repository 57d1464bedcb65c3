"""The browser's scripts, and the page that starts to load them."""

import gzip
import hashlib
import re
from functools import cache
from pathlib import Path

from streamlit import file_util

from pacviz.report.exports import CHART_SCRIPT, plotly_folder

NAMES = ("plotly", "app")
_STREAMLIT = Path(file_util.get_static_dir())
# plotly.js ends by starting some fifty kinds of trace. The first nine run from bar to violin, and scatter is built in.
_OTHER_TRACES = re.compile(rb"(\.register\(\[(?:[\w$]+\(\),){9})(?:[\w$]+\(\),?){30,}")


@cache
def script(name: str) -> bytes:
    if name == "plotly":  # its maps and 3D plots take most of its time to start
        return _OTHER_TRACES.sub(rb"\1", (plotly_folder() / "plotly.min.js").read_bytes())
    ours = (path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parent.glob("scripts/*.js")))
    katex = next(_STREAMLIT.glob("static/js/katex.*.js"))
    urls = f'const PLOTLY_URL = "{url("plotly")}", KATEX_URL = "../static/js/{katex.name}";'
    return "\n".join([urls, CHART_SCRIPT, *ours]).encode()


@cache
def compressed(name: str) -> bytes:
    return gzip.compress(script(name), 6)


@cache
def url(name: str) -> str:
    """Relative to any page. It changes with the content, so a browser may keep the script for good."""
    return f"pacviz/{name}.js?{hashlib.sha256(script(name)).hexdigest()[:12]}"


@cache
def index() -> str:
    """Streamlit's page, with our script. It would otherwise be asked for only once the first chart is due."""
    page = (_STREAMLIT / "index.html").read_text(encoding="utf-8")
    return page.replace("</head>", f'<script type="module" src="{url("app")}"></script></head>')
