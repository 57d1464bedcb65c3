"""Attempts are counted, a reserve is spent once, and nothing is certified without the ledger."""

import contextlib
import errno
import json
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import pacviz
from pacviz.certificate.as_json import read_settings
from pacviz.common.errors import InputError
from pacviz.experiments.setup import Setup
from pacviz.runs.ledger import Ledger
from pacviz.runs.startup import open_workspace
from pacviz.ui.view import View
from tests.conftest import ROOT, TINY
from tests.helpers import (
    FRESH,
    REACTION,
    TINY_SETTINGS,
    certify,
    command,
    computed,
    contents,
    listed,
    observed,
    refusing_writes,
    workspace_in,
)

pytestmark = pytest.mark.trains
CERTIFY = [sys.executable, "-m", "pacviz", "certify", "--run", "dye", "--fresh", "--json"]


def attempts():
    return open_workspace().ledger.read()


def test_certifying_is_repeatable_fresh_and_counted(tmp_path):
    explored, first = certify(), certify(settings=FRESH)
    assert explored["standing"] == "exploratory"
    free = {name: bound["standing"] for name, bound in first["bounds"].items() if bound["standing"] != "conditional"}
    assert free == {"capped": "certified", "held_out": "certified"}
    assert (first["standing"], first["attempts"]) == ("certified", 1)
    for name in free:
        assert first["bounds"][name]["empirical_risk"] != explored["bounds"][name]["empirical_risk"]
    elsewhere = certify(*read_settings(first), workspace=workspace_in(tmp_path / "other"))
    assert certify(settings=FRESH) == first == elsewhere
    second = certify(settings=FRESH.replace(delta=0.1))
    assert second["attempts"] == 2
    assert any("with probability 85%" in caveat for caveat in second["bounds"]["capped"]["caveats"])
    assert [each["delta"] for each in listed()["reaction"]["certificates"]] == [0.05, 0.1]


def test_renamed_and_reordered_equations_keep_the_count():
    head, equations = REACTION.split("# Optional")[0].split("[equations]\n")
    pde, start, ring = (line.split("=", 1)[1] for line in equations.strip().splitlines())
    renamed = f"{head}[equations]\nring ={ring}\nstart ={start}\nlaw ={pde}\n".replace("kappa", "k")
    assert certify(settings=FRESH)["attempts"] == 1
    assert certify(TINY.replace(source=renamed.replace("1D-Reaction", "Other")), FRESH)["attempts"] == 2
    assert certify(TINY.replace(parameters={"kappa": 4}), FRESH)["attempts"] == 1


def test_a_reserve_certifies_once_whatever_the_settings_network_or_equations(own, tmp_path):
    first = pacviz.certify(run="dye", fresh=True, m_d=200)
    assert first["standing"] == "certified"
    header, *lines = own.rows.read_text().splitlines()
    (reordered := tmp_path / "renamed.csv").write_text("\n".join([header, *lines[::-1]]))
    again = pacviz.certify(settings=first, observations=reordered)
    assert reordered.name in again["losses"]["d"].pop("region")
    first["losses"]["d"].pop("region")
    assert again == first
    spent_on = r"spent on other settings \(the Capped bound of run dye at δ = 0.05, σ = 1e-8, m_d = 200, on 2\d\d\d-"
    for change in [
        {"delta": 0.1},
        {"bound": "held_out"},
        {"seed": 1},
        {"schedule": "paper"},
        {"sizes": TINY.sizes.replace(calibration_labels=100)},
        {"problem": "wave", "source": None},
    ]:
        with pytest.raises(InputError, match=spent_on):
            pacviz.certify(settings=first | change, observations=reordered)
    assert len(attempts()) == 1


def test_a_reserve_stays_spent_when_its_run_is_deleted(own):
    pacviz.certify(run="dye", fresh=True)
    assert command("runs", "delete", "dye").code == command("cache", "--clear").code == 0
    with pytest.raises(InputError, match="spent on other settings"):
        pacviz.certify(own.problem, observations=own.rows, settings=TINY_SETTINGS, fresh=True, delta=0.1)


def test_a_network_that_has_no_bound_spends_nothing():
    with pytest.raises(InputError, match="not a finite number"):
        certify(TINY.replace(source=REACTION.replace("kappa*u*(1 - u)", "u^1.5")), FRESH, observed(1200))
    assert attempts() == []


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS])
def test_nothing_is_certified_on_a_disk_that_refuses(own, cache, code):
    with refusing_writes(cache, code), computed() as stages:
        with pytest.raises(InputError, match=f"cannot be written .{os.strerror(code)}.*nothing can be certified"):
            pacviz.certify(run="dye", fresh=True)
        assert stages == []  # so nobody has seen the reserve
        assert pacviz.certify(run="dye", delta=0.1)["standing"] == "exploratory"
    assert listed()["dye"]["certificates"] == []
    assert pacviz.certify(run="dye", fresh=True, delta=0.1)["attempts"] == 1


def test_nothing_is_certified_where_the_ledger_cannot_be_a_folder(own, cache):
    shutil.rmtree(cache / "data" / "ledger")
    (cache / "data" / "ledger").touch()
    for arguments in (["--run", "dye"], ["wave"]):
        done = command("certify", *arguments, "--fresh")
        assert (done.code, done.out) == (2, "") and "nothing can be certified" in done.err


@pytest.mark.parametrize("keep", [0, 0.5], ids=["empty", "truncated"])
def test_nothing_is_certified_while_an_entry_is_damaged(own, cache, keep):
    first = pacviz.certify(run="dye", fresh=True)
    (entry,) = (cache / "data" / "ledger").glob("attempt-*")
    content = entry.read_bytes()
    entry.write_bytes(content[: int(keep * len(content))])
    for options in [{"run": "dye"}, {"run": "dye", "delta": 0.1}, {"problem": "wave"}]:
        with pytest.raises(InputError, match=f"{entry.name} is damaged"):
            pacviz.certify(**options, fresh=True)
    assert [each["standing"] for each in listed()["dye"]["certificates"]] == ["not in the ledger"]
    assert pacviz.certify(run="dye") == own.report
    entry.write_bytes(content)
    assert pacviz.certify(run="dye", fresh=True) == first


def test_two_uses_of_one_reserve_that_meet_are_both_refused(own, tmp_path, monkeypatch):
    shutil.copytree(own.cache, tmp_path / "there")
    pacviz.certify(run="dye", fresh=True)
    command("runs", "export", "dye", tmp_path / "dye.pacviz")
    monkeypatch.setenv("PACVIZ_CACHE", str(tmp_path / "there"))
    pacviz.certify(run="dye", fresh=True, delta=0.1)
    command("runs", "import", tmp_path / "dye.pacviz")
    for delta in (0.05, 0.1):
        with pytest.raises(InputError, match="spent on other settings"):
            pacviz.certify(run="dye", fresh=True, delta=delta)
    assert [each["standing"] for each in listed()["dye"]["certificates"]] == ["its reserve was used twice"] * 2
    opened = open_workspace().open(open_workspace().library.named("dye").id)
    assert View(opened, "dye", opened.run.settings.replace(delta=0.1)).certified is None


def test_a_run_remembers_its_reserve_when_the_ledger_is_lost(own, cache):
    first = pacviz.certify(run="dye", fresh=True)
    shutil.rmtree(cache / "data" / "ledger")
    assert listed()["dye"]["certificates"][0]["standing"] == "not in the ledger"
    with pytest.raises(InputError, match="spent on other settings"):
        pacviz.certify(run="dye", fresh=True, delta=0.1)
    assert pacviz.certify(run="dye", fresh=True) == first


def test_an_interrupted_certification_says_its_settings_and_can_be_finished(own):
    def interrupt(progress):
        if attempts():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pacviz.certify(run="dye", fresh=True, settings={"cap": 10, "threshold_factor": 3}, progress=interrupt)
    assert listed()["dye"]["unfinished_certificates"] == 1
    with pytest.raises(InputError, match=r"cap 10\.0, threshold_factor 3\.0"):
        pacviz.certify(run="dye", fresh=True, delta=0.1)
    finished = pacviz.certify(run="dye", fresh=True)
    assert (finished["standing"], finished["cap"], finished["attempts"]) == ("certified", 10, 1)
    assert listed()["dye"]["unfinished_certificates"] == 0


@pytest.mark.slow
def test_two_processes_racing_for_one_reserve_give_one_certificate(own):
    racers = [
        subprocess.Popen([*CERTIFY, "--delta", delta], stdout=subprocess.PIPE, stderr=subprocess.PIPE, cwd=ROOT)
        for delta in ("0.01", "0.02")
    ]
    (won, out, _), (lost, _, err) = sorted((racer.wait(), *racer.communicate()) for racer in racers)
    assert (won, lost) == (0, 2) and b"spent on other settings" in err
    assert [attempt.delta for attempt in attempts()] == [json.loads(out)["delta"]]
    assert len(listed()["dye"]["certificates"]) == 1


def test_a_claim_cannot_slip_between_anothers_check_and_its_entry(tmp_path, monkeypatch):
    """Each waits before writing for the other to get as far, which the lock must make impossible."""
    setup, both, write = Setup.of(TINY, observed(1200)), threading.Barrier(2), Ledger._write

    def late(self, attempt):
        with contextlib.suppress(threading.BrokenBarrierError):
            both.wait(0.5)
        write(self, attempt)

    monkeypatch.setattr(Ledger, "_write", late)
    with ThreadPoolExecutor(2) as pool:
        claims = [pool.submit(workspace_in(tmp_path).ledger.claim, setup, seed, FRESH, seed) for seed in "ab"]
    assert {type(claim.exception()) for claim in claims} == {type(None), InputError}
    assert len(workspace_in(tmp_path).ledger.read()) == 1


def test_the_user_is_asked_once_and_declining_spends_nothing(own, cache):
    before, notices = contents(cache), []
    with pytest.raises(InputError, match="the rows are unspent"):
        pacviz.certify(run="dye", fresh=True, confirm=lambda notice: notices.append(notice) or False)
    assert contents(cache) == before
    assert "from rows.csv on the Capped bound at δ = 0.05, σ = 1e-8, m_d = 300" in notices[0]
    assert "has not converged" in notices[0]
    for _ in range(2):
        pacviz.certify(run="dye", fresh=True, confirm=lambda notice: notices.append(notice) or True)
    assert len(notices) == 2


def test_with_nobody_to_ask_the_notice_is_still_given(own, tmp_path, monkeypatch, caplog):
    done = command("certify", "--run", "dye", "--fresh", "--json")
    assert done.json["standing"] == "certified" and "rows reserved" in done.err
    monkeypatch.setenv("PACVIZ_CACHE", str(shutil.copytree(own.cache, tmp_path / "there")))
    assert pacviz.certify(run="dye", fresh=True) == done.json and "rows reserved" in caplog.text


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="Windows has no pseudo-terminals")
@pytest.mark.parametrize(("typed", "options", "code"), [(b"\n", [], 2), (b"y\n", [], 0), (b"n\n", ["--yes"], 0)])
def test_a_terminal_asks_before_spending(own, typed, options, code):
    ours, theirs = os.openpty()
    os.write(ours, typed)
    with subprocess.Popen([*CERTIFY, *options], stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, cwd=ROOT) as child:
        os.close(theirs)
        screen = b""
        with contextlib.suppress(OSError):  # Linux's way to say that the other end has closed
            while more := os.read(ours, 4096):
                screen += more
        out = child.stdout.read()
    os.close(ours)
    assert b"rows reserved" in screen and (b"Spend them?" in screen) == (not options)
    assert (child.returncode, len(attempts())) == (code, int(code == 0))
    assert json.loads(out)["standing"] == "certified" if code == 0 else not out.strip()
