"""A file with no reserve certifies on its posterior rows, and only before anyone has looked at them."""

import shutil

import numpy as np
import pytest

import pacviz
from pacviz.common.errors import DeclinedError, InputError, MissingError
from pacviz.experiments.observations import Observations
from pacviz.experiments.splits import Split
from pacviz.runs import listing, tasks, transfer
from pacviz.runs.reopening import attempts_for
from pacviz.runs.startup import open_workspace
from pacviz.settings import Settings
from tests.conftest import TINY, reading
from tests.helpers import FRESH, TINY_SETTINGS, command, random_rows, workspace_in
from tests.runs.test_known_rows import EXPERIMENT, explore, share_a_row, spend

ROWS = random_rows(600)
LOOKED_AT = "have been looked at"
FOUR_UNKNOWNS = TINY.replace(
    source="[domain]\nx = [0, 1]\nt = [0, 1]\n[unknowns]\na = [1, 2]\nb = [1, 2]\nc = [1, 2]\nd = [1, 2]\n"
    '[equations]\np = "u_t = a + b*x + c*t + d*u"'
)


def waiting(rows, workspace=None, experiment=EXPERIMENT):
    """Store a run that is to certify on these rows, without training it."""
    return reading(experiment, Observations.of("rows.csv", rows, []), FRESH, workspace).save()


def interrupt(*_, **__):
    raise KeyboardInterrupt


def used_elsewhere(opened):
    return np.vstack([opened.setup.split(name).places("d") for name in ("prior", "calibration", "test")])


@pytest.mark.parametrize(("count", "share", "m_d"), [(4, 0, 3), (40, 0, 30), (40, 0.5, 15), (600, 0, 450)])
def test_unseen_rows_certify_and_neither_the_prior_nor_calibration_has_any_of_them(count, share, m_d):
    opened = waiting(ROWS[:count], experiment=EXPERIMENT.replace(prior_labels=share))
    certified = spend(opened, "a")
    assert len(certified) == m_d and not share_a_row(certified, used_elsewhere(opened))


@pytest.mark.parametrize(
    "edit",
    [
        pytest.param(lambda rows: rows[::-1], id="reordered"),
        pytest.param(lambda rows: rows.round(13), id="saved again"),
        pytest.param(lambda rows: rows[::2], id="a subset"),
        pytest.param(lambda rows: np.vstack([rows, rows]), id="pasted twice"),
    ],
)
@pytest.mark.parametrize("was_spent", [False, True], ids=["explored", "spent"])
def test_rows_that_were_used_certify_nothing_in_an_edited_file_and_without_their_run(edit, was_spent):
    first = waiting(ROWS[:40]) if was_spent else explore(ROWS[:40])
    if was_spent:
        spend(first, "a")
    first.workspace.delete(first.run)
    with pytest.raises(InputError, match="spent on other settings" if was_spent else LOOKED_AT):
        spend(waiting(edit(ROWS[:40])), "b", m_d=2)


def test_a_small_file_that_grows_certifies_on_its_new_rows_alone():
    explore(ROWS[:40])
    grown = waiting(ROWS[:100])
    new = np.isin(grown.setup.split("posterior").places("d")[:, -1], ROWS[40:, -1]).sum()
    with pytest.raises(InputError, match=f"m_d at most {new},"):
        spend(grown, "a")
    assert not share_a_row(spend(grown, "a", m_d=int(new)), ROWS[:40])


def test_rows_cut_from_a_large_file_certify_only_if_they_were_reserved():
    large = explore(random_rows(1_200), experiment=EXPERIMENT.replace(sizes=EXPERIMENT.sizes.replace(test=100)))
    rows = large.setup.observations
    with pytest.raises(InputError, match=LOOKED_AT):
        spend(waiting(rows.rows[rows.parts["test"][-40:]]), "a", m_d=2)
    assert len(spend(waiting(rows.rows[rows.parts["reserve"][:40]]), "a")) == 30
    with pytest.raises(InputError, match="m_d at most"):
        spend(large, "b", m_d=len(rows.parts["reserve"]))


def test_rows_that_one_prior_trained_on_cannot_certify_another():
    taught = waiting(ROWS[:40], experiment=EXPERIMENT.replace(prior_labels=0.5))
    assert not share_a_row(spend(waiting(ROWS[:40]), "a", m_d=15), used_elsewhere(taught))


def test_repeated_readings_are_separate_draws_until_they_are_explored(tmp_path):
    rows = np.repeat(ROWS[:10], 4, axis=0)
    assert len(spend(waiting(rows), "a")) == 30
    there = workspace_in(tmp_path / "there")
    explore(rows, there)
    with pytest.raises(InputError, match=LOOKED_AT):
        spend(waiting(rows, there), "a", m_d=2)


@pytest.mark.parametrize("has_looked", [False, True])
def test_an_export_and_a_lost_ledger_keep_whether_the_rows_were_seen(has_looked, tmp_path):
    opened = (explore if has_looked else waiting)(ROWS[:40])
    there = workspace_in(tmp_path / "there")
    transfer.import_run(there, transfer.export(opened.workspace, opened.run), "export")
    shutil.rmtree(opened.workspace.ledger.folder)
    for workspace in (opened.workspace, there):
        assert workspace.ledger.at_stake(opened.setup.observations) == (0 if has_looked else 30)


def test_the_rows_of_a_bundled_run_have_been_seen(monkeypatch, tmp_path):
    maker = workspace_in(tmp_path / "maker")
    explore(ROWS[:40], maker)
    monkeypatch.setattr("pacviz.runs.workspace.BUNDLED", maker.library.folder)
    with pytest.raises(InputError, match=LOOKED_AT):
        spend(waiting(ROWS[1:40]), "a", m_d=2)


@pytest.mark.trains
def test_rows_that_chose_one_prior_can_certify_it_alone():
    chosen = waiting(ROWS[:40], experiment=FOUR_UNKNOWNS)
    other = waiting(ROWS[:40])
    with pytest.raises(KeyboardInterrupt):
        tasks.train(chosen, FRESH, "cpu", interrupt)
    with pytest.raises(InputError, match=f"chose the unknowns' values for run {chosen.run.name}"):
        spend(other, "a", m_d=2)
    with pytest.raises(InputError, match="can certify only that"):
        tasks.train(waiting(ROWS[:40], experiment=FOUR_UNKNOWNS.replace(seed=1)), FRESH, "cpu", interrupt)
    assert chosen.workspace.ledger.at_stake(chosen.setup.observations) == 30  # so the preview still hides them
    assert len(spend(chosen, "b")) == 30


@pytest.mark.trains
@pytest.mark.slow
def test_choosing_the_prior_shows_no_loss_or_picture_of_a_network_that_saw_the_rows():
    reports = []

    def watch(progress):
        if progress.stage == "Training the prior":
            interrupt()
        reports.append(progress)

    with pytest.raises(KeyboardInterrupt):
        tasks.train(waiting(ROWS[:40], experiment=FOUR_UNKNOWNS), FRESH, "cpu", watch)
    assert any(each.done for each in reports) and not any(each.curve or each.preview for each in reports)


def certify(**options):
    return pacviz.certify("reaction", observations=ROWS[:40], settings=TINY_SETTINGS, **options)


@pytest.mark.trains
@pytest.mark.slow
def test_no_stage_reads_the_rows_before_the_attempt_is_in_the_ledger(monkeypatch):
    workspace = open_workspace()
    uploaded = Split._uploaded

    def watched(split, observations):
        assert split.name != "posterior" or workspace.ledger.read()
        return uploaded(split, observations)

    monkeypatch.setattr(Split, "_uploaded", watched)
    with pytest.raises(DeclinedError):
        certify(fresh=True, confirm=lambda _: False)
    (run,) = workspace.library.own()
    assert listing.status(workspace, run) == "waiting to certify"
    with pytest.raises(MissingError):
        attempts_for(workspace.open(run.id), Settings())

    report = certify(fresh=True, delta=0.1)
    assert (report["standing"], report["m_d"]) == ("certified", 30)
    assert certify()["standing"] == "exploratory"
    assert certify(fresh=True, delta=0.1) == report
    with pytest.raises(InputError, match="spent on other settings"):
        certify(fresh=True)


@pytest.mark.trains
@pytest.mark.slow
def test_the_choice_comes_once_before_the_first_look_even_for_a_run_that_was_waiting():
    notices = []
    waiting(ROWS[:40], experiment=TINY)
    with pytest.raises(DeclinedError):
        certify(confirm=notices.append)
    assert "30 unseen rows" in notices[0] and "--fresh" in notices[0]
    assert certify(confirm=lambda _: True) == certify(confirm=notices.append)
    with pytest.raises(InputError, match=LOOKED_AT):
        certify(fresh=True)


@pytest.mark.trains
@pytest.mark.slow
def test_an_interrupted_certification_is_finished_and_no_other_is_issued(monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(tasks.build, "certify", interrupt)
        certify(fresh=True, delta=0.1)
    with pytest.raises(InputError, match="spent on other settings"):
        certify(fresh=True)
    (run,) = open_workspace().library.own()
    assert pacviz.certify(run=run.name, fresh=True)["delta"] == 0.1


def test_check_shows_no_row_that_could_certify_and_offers_the_choice(tmp_path):
    rows = Observations.of("rows.csv", ROWS[:40], [])
    values = rows.rows.copy()
    values[rows.certifying, 2] = 1.25
    np.savetxt(tmp_path / "rows.csv", values, "%.17g", ",", header="x,t,u", comments="")
    arguments = ("check", "reaction", "--observations", tmp_path / "rows.csv")
    assert command(*arguments, "--json").json["observations"]["u"]["max"] < 1
    assert "--fresh" in command(*arguments).out
    assert "rows that could certify" in " ".join(command("observations", tmp_path / "rows.csv").out.split())
