"""Records format2/. It runs only against a checkout of 9d1f99d.

From that checkout, with PACVIZ_CACHE naming an empty folder: `PYTHONPATH=. OMP_NUM_THREADS=1 python THIS_FILE`.
The .toml files in format2/ are its inputs. Never record again to make a test pass.
"""

import contextlib
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import torch

import pacviz
from pacviz.runs import tasks
from pacviz.runs.startup import open_workspace
from tests.conftest import SMALL

OUT = Path(__file__).parent / "format2"
TINY = {"width": 6, "depth": 1, "steps": 10, "sizes": SMALL.model_dump()}
RANDOM = np.random.default_rng(2)


def table(name, **columns):
    np.savetxt(OUT / name, np.column_stack(list(columns.values())), "%.6g", ",", header=",".join(columns), comments="")
    return OUT / name


def rod_rows(name, count):
    x, t = RANDOM.uniform(0, 0.04, count), RANDOM.uniform(0, 30, count)
    return table(name, x=x, t=t, u=1000 + 50 * np.sin(78.54 * x) * np.exp(-0.074 * t) + RANDOM.normal(0, 0.2, count))


def certify(name, *problem, **options):
    report = pacviz.certify(*problem, **options)
    (OUT / "results" / f"{name}.json").write_text(json.dumps(report, ensure_ascii=False) + "\n", encoding="utf-8")
    return report


def explore(report):
    """Measures every position of the sliders, as the app does."""
    workspace = open_workspace()
    opened = workspace.open(workspace.library.named(report["run"]).id)
    tasks.explore(opened, opened.run.settings, "cpu", lambda _: None)


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "pacviz", *arguments], check=True, stdout=subprocess.PIPE).stdout


def interrupt_when_measuring(progress):
    if "easuring" in progress.stage:
        raise KeyboardInterrupt


def record_runs():
    rod = certify("rod", OUT / "rod.toml", settings=TINY, observations=rod_rows("rod.csv", 1200))
    explore(rod)
    certify("rod-fresh", settings=rod | {"cap": 10}, delta=0.01, sigma=1e-5, m_d=200, fresh=True)
    certify("rod-optimised", settings=rod | {"bound": "poincare"}, m_d=100, optimise="poincare")
    unspent = rod_rows("rod-unspent.csv", 1100)
    certify("rod-unspent", OUT / "rod.toml", settings=TINY, observations=unspent)
    certify("rod-labels", OUT / "rod.toml", settings=TINY, observations=unspent, prior_labels=0.25)
    certify("rod-few", OUT / "rod.toml", settings=TINY, observations=rod_rows("rod-few.csv", 50))

    t = RANDOM.uniform(0, 10, 1050)
    rows = table("cooling.csv", t=t, T=20 + 70 * np.exp(-0.3 * t) + RANDOM.normal(0, 0.5, len(t)))
    cooling = certify("cooling", OUT / "cooling.toml", settings=TINY | {"steps": 40}, observations=rows)
    certify("cooling-fresh", settings=cooling, m_d=100, fresh=True)

    t = RANDOM.uniform(0, 4, 80)
    rows = table("chain.csv", t=t, b=np.exp(-t) - np.exp(-2 * t) + RANDOM.normal(0, 0.01, len(t)))
    certify("chain", OUT / "chain.toml", settings=TINY, observations=rows)

    bare = certify("bare-coordinate", OUT / "bare-coordinate.toml", settings=TINY)
    certify("bare-coordinate-fresh", settings=bare, fresh=True)
    field = certify("bare-field", OUT / "bare-field.toml", settings=TINY)
    with contextlib.suppress(KeyboardInterrupt):
        pacviz.certify(settings=field, delta=0.1, fresh=True, progress=interrupt_when_measuring)

    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Linear(2, 5), torch.nn.Tanh(), torch.nn.Linear(5, 1))
    certify("own-network", "convection", network=module, settings={"sizes": TINY["sizes"]})
    certify("reaction-fresh", "reaction", m_d=300, fresh=True)


def add_folder(archive, folder, name):
    for path in sorted(folder.rglob("*")):
        if path.is_file() and not path.name.startswith("."):
            entry = zipfile.ZipInfo(f"{name}/{path.relative_to(folder).as_posix()}")
            archive.writestr(entry, path.read_bytes(), zipfile.ZIP_DEFLATED, 9)


if __name__ == "__main__":
    home = open_workspace().folder
    assert not home.exists(), "PACVIZ_CACHE must name an empty folder"
    (OUT / "results").mkdir(exist_ok=True)
    record_runs()
    command("sweep", OUT / "sweep.toml", "--out", home.parent / "sweep-results")
    command("runs", "export", "a-chain-of-two", OUT / "exported.pacviz")
    listed = json.loads(command("runs", "--json"))["runs"]
    (OUT / "runs.json").write_text(json.dumps(listed, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
    with zipfile.ZipFile(OUT / "store.zip", "w") as store:
        add_folder(store, home, "data")
        add_folder(store, home.parent / "sweep-results", "sweep-results")
