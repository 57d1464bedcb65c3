"""A row that was seen or spent never certifies anything new, however its file was edited."""

import shutil
import zipfile

import numpy as np
import pytest

import pacviz
from pacviz.common.errors import InputError
from pacviz.experiments.observations import Observations
from pacviz.runs import transfer
from pacviz.runs.startup import open_workspace
from pacviz.settings import Sizes
from tests.conftest import ROOT, TINY, reading
from tests.helpers import FRESH, TINY_SETTINGS, contents, listed, random_rows, workspace_in

pytestmark = pytest.mark.slow

ROWS = random_rows(4000)
EXPERIMENT = TINY.replace(sizes=Sizes())
COMPATIBILITY = ROOT / "tests" / "compatibility"


def explore(rows, workspace=None, fields=("u",), experiment=EXPERIMENT):
    """Store a run of these rows, without training it."""
    return reading(experiment, Observations.of("rows.csv", rows, [], fields), workspace=workspace).save()


def spend(opened, seed, m_d=None):
    """The rows that a certificate would rest on."""
    opened.workspace.ledger.claim(opened.setup, seed, FRESH.replace(m_d=m_d), f"attempt {seed}")
    return opened.setup.split("posterior", seed).places("d")


def shown(opened):
    splits = (opened.setup.split(name) for name in ("prior", "calibration", "posterior", "test"))
    return np.vstack([split.places("d") for split in splits])


def share_a_row(first, second):
    return not set(map(tuple, first)).isdisjoint(map(tuple, second))


def system(fields):
    equations = "".join(f'e{name} = "{name}_t = -{name}"\n' for name in fields)
    return EXPERIMENT.replace(source=f"fields = {list(fields)}\n[domain]\nt = [0, 1]\n[equations]\n{equations}")


def test_deleting_rows_before_certifying_costs_nothing():
    before = explore(ROWS[:1500])
    after = explore(ROWS[20:1500])
    certified = spend(after, "a")
    assert len(certified) == 1480 // 3
    assert not share_a_row(certified, np.vstack([shown(before), shown(after)]))


@pytest.mark.parametrize(
    "edit",
    [
        pytest.param(lambda rows: rows[1:], id="a row deleted"),
        pytest.param(lambda rows: rows[1:].round(13), id="saved again"),
        pytest.param(lambda rows: np.vstack([rows, rows]), id="pasted twice"),
        pytest.param(lambda rows: rows[:, [1, 0, 2]], id="coordinates swapped"),
    ],
)
def test_a_spent_reserve_stays_spent_in_an_edited_file_and_without_its_run(edit):
    first = explore(ROWS[:1500])
    spend(first, "a")
    first.workspace.delete(first.run)
    with pytest.raises(InputError, match=r"spent on other settings \(attempt a\)"):
        spend(explore(edit(ROWS[:1500])), "b", m_d=2)


def test_a_reserve_stays_spent_when_its_fields_are_reordered_or_some_left_out():
    def run_of(fields, rows):
        return explore(rows[:1500], fields=fields, experiment=system(fields))

    spend(run_of("uv", ROWS), "a")
    for fields, columns in [("vu", [0, 2, 1]), ("v", [0, 2])]:
        with pytest.raises(InputError, match="spent on other settings"):
            spend(run_of(fields, ROWS[1:, columns]), "b", m_d=2)
    assert len(spend(run_of("uv", ROWS * [1, 2, 2]), "c")) == 500  # new values at the same times


@pytest.mark.parametrize("count", [900, 1500], ids=["explored whole", "spent"])
def test_a_file_that_grows_certifies_on_its_new_rows_alone(count):
    small = explore(ROWS[:count])
    if small.setup.labels["reserve"]:
        spend(small, "a")
    grown = explore(ROWS)
    reserve = grown.setup.observations.rows[grown.setup.observations.parts["reserve"]]
    new = np.isin(reserve[:, -1], ROWS[count:, -1])
    with pytest.raises(InputError, match=f"m_d at most {new.sum():,}"):
        spend(grown, "b")
    assert np.array_equal(spend(grown, "b", m_d=int(new.sum())), reserve[new])
    assert np.array_equal(spend(explore(ROWS), "b", m_d=int(new.sum())), reserve[new])  # the same attempt again
    if small.setup.labels["reserve"]:
        assert grown.workspace.ledger.why_not(small.setup, "a") is None


def test_a_file_that_shrinks_below_a_reserve_shows_it():
    whole = explore(ROWS[:1000])
    explore(ROWS[:999])
    with pytest.raises(InputError, match="seen or spent in another upload"):
        spend(whole, "a")


def test_a_certificate_stands_when_its_rows_are_explored_afterwards():
    whole = explore(ROWS[:1000])
    certified = spend(whole, "a")
    explore(ROWS[:999])
    assert np.array_equal(spend(whole, "a"), certified)


def test_equal_readings_are_separate_draws():
    rows = np.column_stack([ROWS[:, :2].round(1), ROWS[:, 2].round()])
    explore(rows)
    assert len(spend(explore(rows[1:]), "a")) == 3999 // 3


def test_deleting_the_copies_of_rows_does_not_make_the_explored_ones_new(tmp_path):
    doubled = explore(np.vstack([ROWS, ROWS]))
    there = workspace_in(tmp_path / "there")
    transfer.import_run(there, transfer.export(doubled.workspace, doubled.run), "export")
    for workspace in (doubled.workspace, there):
        assert not share_a_row(spend(explore(ROWS, workspace), "a", m_d=100), shown(doubled))


def test_a_fresh_split_that_the_ledger_does_not_know_shows_no_row():
    with pytest.raises(InputError, match="no record of this attempt"):
        explore(ROWS).setup.split("posterior", "unclaimed")


def test_an_export_carries_what_other_uploads_showed_or_spent(tmp_path):
    explore(ROWS[:900])
    spend(explore(ROWS[900:2400]), "a")
    here = explore(ROWS)
    there = workspace_in(tmp_path / "there")
    transfer.import_run(there, transfer.export(here.workspace, here.run), "export")
    assert not share_a_row(spend(explore(ROWS[1:], there), "b", m_d=100), ROWS[:2400])


def test_two_spendings_of_edited_copies_that_meet_are_both_refused(tmp_path):
    here = explore(ROWS[:1500])
    there = explore(ROWS[1:1500], workspace_in(tmp_path / "there"))
    spend(here, "a")
    spend(there, "b")
    transfer.import_run(there.workspace, transfer.export(here.workspace, here.run), "export")
    for opened, seed in [(here, "a"), (there, "b")]:
        assert "spent on other settings" in there.workspace.ledger.why_not(opened.setup, seed)


def test_stored_runs_restore_a_ledger_that_was_lost(cache):
    explore(ROWS[:999])
    shutil.rmtree(cache / "data" / "ledger")
    with pytest.raises(InputError, match="seen or spent in another upload"):
        spend(reading(EXPERIMENT, Observations.of("rows.csv", ROWS[:1000], [])), "a")


def test_nothing_is_certified_while_the_memory_of_rows_is_damaged(cache):
    opened = explore(ROWS)
    entry, content = contents(cache / "data" / "ledger").popitem()
    entry.write_bytes(content[:-1])
    with pytest.raises(InputError, match=f"{entry.name} is damaged"):
        spend(opened, "a")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("archive", "file", "was_spent"),
    [
        ("format1/cache.zip", "rod.csv", True),
        ("format2/store.zip", "rod.csv", True),
        ("format2/store.zip", "rod-unspent.csv", False),
    ],
)
def test_rows_that_an_earlier_format_used_are_kept_out_of_a_new_reserve(cache, archive, file, was_spent):
    archive = COMPATIBILITY / archive
    with zipfile.ZipFile(archive) as store:
        store.extractall(cache)
    experiment = EXPERIMENT.replace(source=archive.with_name("rod.toml").read_text(encoding="utf-8"))
    rows = np.loadtxt(archive.with_name(file), delimiter=",", skiprows=1)
    workspace = open_workspace()
    stored = workspace.split_as_before(Observations.of(file, rows, []), None)
    assert not stored.hashed
    used = [stored.rows[stored.parts["reserve"]]] if was_spent else []
    for run in workspace.library.own():
        if run.experiment.observations == stored.key:
            used.append(shown(workspace.open(run.id)))
            workspace.delete(run)
    edited = explore(rows[1:], workspace, experiment=experiment)
    with pytest.raises(InputError, match=r"spent on other settings|m_d at most"):
        spend(edited, "a")
    if not workspace.ledger.why_not(edited.setup, "a", 2):
        assert not share_a_row(spend(edited, "a", m_d=2), np.vstack(used))


@pytest.mark.trains
def test_a_certificate_on_the_new_rows_of_a_grown_file_is_issued_and_reproduced(own):
    pacviz.certify(run="dye", fresh=True)
    grown = {"problem": own.problem, "observations": random_rows(1800), "settings": TINY_SETTINGS, "fresh": True}
    with pytest.raises(InputError, match=r"m_d at most 2\d\d"):
        pacviz.certify(**grown)
    report = pacviz.certify(**grown, m_d=150)
    assert (report["standing"], report["attempts"], report["m_d"]) == ("certified", 2, 150)
    assert pacviz.certify(settings=report) == report
    assert [each["standing"] for run in listed().values() for each in run["certificates"]] == ["certified"] * 2
