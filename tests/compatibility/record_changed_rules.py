"""Records changed-rules/: tiny runs of b8abf57 on problems for which later releases have other rules.

Run it as `record_format1.py` says. Never record again to make a test pass.
"""

import json
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from pacviz.pipeline.report import read_settings
from pacviz.store import cache_directory

import pacviz
from pacviz.ui import runs
from tests.conftest import SMALL

OUT = Path(__file__).parent / "changed-rules"
TINY = {"width": 4, "depth": 1, "steps": 5, "sizes": SMALL.model_dump(), "sigma": 1e-9}
BOX = "[domain]\nx = [0, 1]\nt = [0, 1]\n[equations]\n"
EQUATIONS = {
    "no-initial-value": 'p = "u_tt = u_xx"\nright = "u(1, t) = t"\nleft = "u(0, t) = 0"\nspeed = "u_t(x, 0) = x"',
    "two-initial-values": 'p = "u_tt = u_xx"\nstart = "u(x, 0) = x"\nend = "u(x, 1) = x^2"',
    "sign": 'p = "u_t = u_xx"\nic = "u(x, 0) = sign(x - 0.5)"',
    "free-coordinate": 'p = "u_t + u_x = 0"\nic = "u(x, 0) = sin(x)"\nleft = "u(0, t) = sin(x - t)"',
}


def saved(report):
    experiment, settings = read_settings(report)
    return {"label": runs.save(experiment, settings.optimised), "report": report}


if __name__ == "__main__":
    assert not list(cache_directory().glob("*")), "PACVIZ_CACHE must name an empty folder"
    with tempfile.TemporaryDirectory() as folder:
        rows = Path(folder) / "rows.csv"
        np.savetxt(rows, np.random.default_rng(0).random((8, 3)), "%.6g", ",", header="x,t,u", comments="")
        found = {}
        for name, lines in EQUATIONS.items():
            settings = {"problem": "problem", "source": f'title = "{name}"\n{BOX}{lines}', **TINY}
            found[name] = saved(pacviz.certify(settings=settings, observations=rows))
    sign = found["sign"]["report"]
    found["sign-optimised"] = saved(pacviz.certify(settings=sign, optimise="poincare"))
    OUT.mkdir(exist_ok=True)
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(run)}" for name, run in found.items())
    (OUT / "runs.json").write_text(f"{{\n{lines}\n}}\n", encoding="utf-8")
    with zipfile.ZipFile(OUT / "cache.zip", "w") as archive:
        for path in sorted(cache_directory().glob("*.safetensors")):
            archive.writestr(zipfile.ZipInfo(path.name), path.read_bytes(), zipfile.ZIP_DEFLATED, 9)
