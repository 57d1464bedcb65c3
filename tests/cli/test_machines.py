"""Machines that are not ours: full disks, Windows pipes, no torch, and an old Python."""

import contextlib
import io
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from pacviz.cli import main
from tests.conftest import ROOT
from tests.helpers import command

pytestmark = pytest.mark.slow


def run(*arguments, before="", **options):
    code = f"import sys; {before}\nfrom pacviz.cli import main; main()"
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": ROOT} | options
    return subprocess.run([sys.executable, "-c", code, *arguments], check=False, **options)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="It needs a device that is always full")
@pytest.mark.parametrize("arguments", ["cache --json", "cache", "--help", "runs --help", "--version", ""])
@pytest.mark.slow
def test_a_full_disk_is_one_line(arguments):
    with Path("/dev/full").open("w") as full:
        done = run(*arguments.split(), stdout=full)
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1) and b"No space left" in done.stderr


@pytest.mark.parametrize("option", ["--json", "--help"])
@pytest.mark.slow
def test_a_closed_pipe_is_no_traceback(option):
    reader, writer = os.pipe()
    os.close(reader)
    done = run("cache", option, stdout=writer)
    os.close(writer)
    assert done.returncode != 0 and done.stderr.count(b"\n") <= 1


@pytest.mark.slow
def test_a_windows_pipe_keeps_greek_letters():
    assert "δ = 0.05" in run("certify", "wave", env=os.environ | {"PYTHONIOENCODING": "cp1252"}).stdout.decode()


@pytest.mark.parametrize(("problem", "code", "said"), [("wave", 0, "δ = 0.05"), ("wavy", 2, "Error: ")])
def test_output_can_be_caught_in_a_string(monkeypatch, problem, code, said):
    monkeypatch.setattr(sys, "argv", ["pacviz", "certify", problem])
    caught = io.StringIO()
    with contextlib.redirect_stdout(caught), contextlib.redirect_stderr(caught), pytest.raises(SystemExit) as ended:
        main()
    assert ended.value.code == code and said in caught.getvalue()


def test_without_torch_a_bundled_run_opens_and_training_says_what_it_lacks():
    hidden = "sys.modules['torch'] = None"
    assert run("certify", "growth", before=hidden).returncode == 0
    done = run("certify", "wave", "--seed", "3", before=hidden)
    assert done.returncode == 2 and b"needs PyTorch" in done.stderr


@pytest.mark.parametrize(
    ("system", "machine", "version", "python", "pinned", "asked_for"),
    [
        ("linux", "x86_64", "#1 SMP", "3.11", True, True),
        ("linux", "x86_64", "#1 SMP", "3.15", False, True),
        ("linux", "aarch64", "#1 SMP", "3.16", False, False),
        ("darwin", "arm64", "Darwin Kernel Version 23.1.0", "3.12", True, True),
        ("darwin", "arm64", "Darwin Kernel Version 22.6.0", "3.12", False, True),
        ("darwin", "x86_64", "Darwin Kernel Version 23.1.0", "3.12", False, False),
        ("win32", "AMD64", "10.0.22631", "3.13", True, True),
        ("win32", "ARM64", "10.0.22631", "3.13", False, False),
    ],
)
def test_torch_is_asked_for_only_where_it_has_a_wheel(system, machine, version, python, pinned, asked_for):
    there = {"sys_platform": system, "platform_machine": machine, "platform_version": version, "python_version": python}
    ranges = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lines = (line for line in [*(ROOT / "requirements.txt").read_text().splitlines(), *ranges] if line[:5] == "torch")
    assert [Requirement(line).marker.evaluate(there) for line in lines] == [pinned, asked_for]


@pytest.mark.skipif(not shutil.which("make"), reason="It needs make")
def test_an_old_python_leaves_no_environment(tmp_path):
    for name in ("Makefile", "requirements.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "old.py").write_text("import sys; sys.version_info = (3, 9); exec(sys.argv[2])")
    make = ["make", "run", f"PYTHON={sys.executable} old.py"]
    done = subprocess.run(make, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert "needs Python 3.11 or later, not 3.9" in done.stderr and not (tmp_path / ".venv").exists()


def test_bounds_sends_a_report_to_certify(tmp_path):
    (tmp_path / "report.json").write_text(command("certify", "wave", "--json").out)
    assert "certify --settings FILE" in command("bounds", tmp_path / "report.json").err
    assert command("certify", "--settings", tmp_path / "report.json", "--json").json["problem"] == "wave"
