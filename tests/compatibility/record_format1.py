"""Records format1/. It runs only against a checkout of b8abf57, whose internals it imports.

From that checkout, with PACVIZ_CACHE naming an empty folder: `PYTHONPATH=. OMP_NUM_THREADS=1 python THIS_FILE`.
The .toml files and by-hand.json in format1/ are its inputs. Never record again to make a test pass.
"""

import csv
import html
import json
import re
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from pacviz.pipeline import tasks
from pacviz.pipeline.report import read_settings
from pacviz.pipeline.run import Run
from pacviz.presets import PRESETS
from pacviz.store import Store, cache_directory
from pacviz.sweep import run_sweep

import pacviz
from pacviz.ui import runs
from tests.app.conftest import visit
from tests.conftest import SMALL

OUT = Path(__file__).parent / "format1"
TINY = {"width": 6, "depth": 1, "steps": 10, "sizes": SMALL.model_dump()}
COLUMNS = ["value", "value_at_prior", "standard_error", "empirical_risk", "test_risk", "kl", "share_of_risk_above_caps"]
GRID = [
    {},
    *({"m_d": m_d} for m_d in (2, 10, 300, 3000)),
    *({"delta": delta} for delta in (1e-6, 0.037, 0.5)),
    *({"cap": cap} for cap in (0.03, 1, 100)),
    *({"constants": "borrowed", "m_d": m_d} for m_d in (2, 300, 30_000)),
    *({"threshold_factor": factor} for factor in (0.001, 30)),
    {"threshold_rule": "paper"},
    {"thresholds": {"p": 0.5, "d": 1e-3}, "threshold_factor": 3},
    {"bound": "poincare"},
    {"bound": "pooled_sobolev", "sigma": 1e-4, "m_d": 300, "delta": 0.01, "cap": 10, "threshold_rule": "paper"},
]
LINKS = [
    ("overview", {}),
    ("overview", {"problem": "Reaction", "preset": "Paper", "delta": "0.01", "bound": "Sobolev", "cap": "10"}),
    ("overview", {"problem": "convection", "sigma": "3.2e-6", "m_d": "260", "cap": "paper"}),
    ("overview", {"problem": "Convection"}),
    ("overview", {"lesson": "noise", "presenter": "true"}),
    ("overview", {"lesson": "joint"}),
    ("bounds", {"lesson": "scarce", "problem": "Reaction", "preset": "Paper", "bound": "Sobolev", "m_d": "300"}),
    ("lessons", {}),
    ("solution", {"problem": "Reaction", "sigma": "1e-6", "time": "25%"}),
    ("gradients", {"problem": "Convection", "preset": "Paper"}),
    ("constants", {"loss": "d", "constants": "Borrowed", "m_d": "2"}),
    ("constants", {"preset": "Paper", "threshold_rule": "By hand", "L_p": "0.5"}),
    ("bounds", {"bound": "Poincaré", "threshold_factor": "10", "along": "σ", "curves": "All bounds"}),
    ("bounds", {"bound": "Union Sobolev", "threshold_rule": "The paper's rule", "relative": "true"}),
    ("basics", {"lambda": "20", "examples": "50"}),
    ("basics", {"topic": "What 1 − δ means", "drop_kl": "true", "chance": "0.1"}),
    ("comparators", {"q": "0.2", "kl": "10", "n": "1000", "chance": "0.01"}),
    ("comparators", {"comparator": "laplace", "form": "At a fixed t", "t": "-0.5", "deviation": "0.2"}),
    ("comparators", {"view": "On the network", "width": "0.25"}),
    ("paper", {"table": "Table 1"}),
    ("glossary", {}),
    ("train", {"problem": "Reaction", "bound": "Sharp Sobolev"}),
    ("problem", {"problem": "rod"}),
    ("overview", {"problem": "rod", "sigma": "1e-4", "m_d": "20"}),
    ("overview", {"problem": "rod", "delta": "0.01", "sigma": "1e-5", "m_d": "200", "cap": "10"}),
    ("bounds", {"problem": "rod", "along": "σ", "bound": "Sobolev"}),
    *((page, {"problem": "rod-optimised", "bound": "Poincaré"}) for page in ("overview", "solution", "bounds")),
    ("overview", {"problem": "reaction-50"}),
]


def write(name, content, indent=1):
    text = json.dumps(content, indent=indent, ensure_ascii=False, separators=None if indent else (",", ":"))
    (OUT / name).write_text(text.replace('{"settings"', '\n{"settings"') + "\n", encoding="utf-8")


def bundled(settings):
    report = pacviz.certify(settings=settings, progress=lambda _: 1 / 0)  # nothing may be computed
    return {
        "settings": settings,
        "standing": report["standing"],
        "labels_spent": report["labels_spent"],
        "solution_error": rounded(report["solution_error"]["bound"]),
        "bounds": {name: [rounded(bound[column]) for column in COLUMNS] for name, bound in report["bounds"].items()},
    }


def rounded(value):
    return value if isinstance(value, str) else float(f"{value:.10g}")


def record_bundled():
    cases = []
    for problem in ("wave", "reaction", "convection"):
        for preset, recipe in PRESETS.items():
            sigmas = [{"sigma": sigma} for sigma in recipe.ladder[:: 3 if preset == "fast" else 2]]
            others = [{"cap": "paper" if preset == "fast" else 3}, {"sigma": 1e-2, "m_d": 10}]
            cases += [bundled({"problem": problem, "preset": preset, **each}) for each in GRID + sigmas + others]
    write("bounds.json", {"columns": COLUMNS, "cases": cases}, indent=None)
    write("report.json", pacviz.certify(settings=OUT / "by-hand.json"))
    with tempfile.TemporaryDirectory() as folder:
        run_sweep(OUT / "sweep.toml", Path(folder), None, "cpu", lambda _: None)
        tables = {name: (Path(folder) / name).read_text().splitlines() for name in ("results.csv", "summary.csv")}
    write("sweep-columns.json", {name: next(csv.reader(lines)) for name, lines in tables.items()})


def observe(name, rows, length, duration, u, noise):
    random = np.random.default_rng(rows)
    x, t = random.uniform(0, length, rows), random.uniform(0, duration, rows)
    table = np.column_stack([x, t, u(x, t) + noise * random.standard_normal(rows)])
    np.savetxt(OUT / name, table, "%.6g", ",", header="x,t,u", comments="")
    return OUT / name


def certify(name, *problem, **options):
    write(f"results/{name}.json", report := pacviz.certify(*problem, **options))
    return report


def save(report, explore):
    experiment, settings = read_settings(report)
    if explore:
        tasks.explore(Run(experiment, Store()), settings, "cpu", lambda _: None)
    return runs.save(experiment, settings.optimised)


def record_cache():
    (OUT / "results").mkdir(exist_ok=True)
    rod = observe("rod.csv", 1200, 0.04, 30, lambda x, t: 1000 + 50 * np.sin(78.54 * x) * np.exp(-0.074 * t), 0.2)
    drift = observe("drift.csv", 1250, 6.28, 1, lambda x, t: np.sin(x - t) * np.exp(-0.1 * t), 0.01)
    few = observe(
        "reaction.csv", 50, 6.28, 1, lambda x, t: 1 / (1 + np.expm1(8 * (x / np.pi - 1) ** 2) * np.exp(-5 * t)), 1e-3
    )
    # The app calls every typed problem "problem".
    first = certify(
        "rod", settings={"problem": "problem", "source": (OUT / "rod.toml").read_text(), **TINY}, observations=rod
    )
    labels = {"rod": save(first, explore=True)}
    certify("rod-fresh", settings=first | {"cap": 10}, delta=0.01, sigma=1e-5, m_d=200, fresh=True)
    optimised = certify("rod-optimised", settings=first | {"bound": "poincare"}, m_d=100, optimise="poincare")
    labels["rod-optimised"] = save(optimised, explore=True)
    second = certify("drift", OUT / "drift.toml", settings=TINY, observations=drift, seed=3)
    certify("drift-fresh", settings=second, fresh=True)
    certify("convection-fresh", "convection", fresh=True)
    labels["reaction-50"] = save(certify("reaction-50", "reaction", observations=few), explore=False)
    with zipfile.ZipFile(OUT / "cache.zip", "w") as archive:
        for path in sorted(cache_directory().glob("*.safetensors")):
            archive.writestr(zipfile.ZipInfo(path.name), path.read_bytes(), zipfile.ZIP_DEFLATED, 9)
    return labels


def record_links(labels):
    links = []
    for page, query in LINKS:
        query = {key: labels.get(text, text) for key, text in query.items()}
        markup = "".join(item for item in visit(page, **query).session_state["shown"] if isinstance(item, str))
        assert "dropped" not in markup and "needs training" not in markup, (page, query)
        answer = html.unescape("".join(re.findall(r'<p class="answer">(.*?)</p>', markup)))
        bold = " ".join(re.findall("<b>(.*?)</b>", answer))
        numbers = re.findall(r"\d+(?:[.,]\d+)*(?: × 10)?[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]*%?", bold.replace("u = 0", ""))
        links.append({"page": page, "query": query, "numbers": numbers, "answer": re.sub("<.*?>", "", answer)})
    write("links.json", {"saved_runs": labels, "links": links})


if __name__ == "__main__":
    assert not list(cache_directory().glob("*")), "PACVIZ_CACHE must name an empty folder"
    record_bundled()
    record_links(record_cache())
