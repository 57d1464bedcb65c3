"""Run files that are damaged, or that pacviz did not write: they are seen, refused and repaired."""

import io
import json
import zipfile
from datetime import UTC, datetime

import pytest

import pacviz
from pacviz.common.errors import InputError
from pacviz.records.known_rows import KnownRows
from pacviz.records.weights import Prior
from pacviz.runs import transfer
from pacviz.runs.runfile import RunFile, read_run
from tests.conftest import ROOT
from tests.helpers import TINY_SETTINGS, command, computed, contents, listed
from tests.runs.conftest import refused

pytestmark = [pytest.mark.slow, pytest.mark.trains]
FORMAT2 = ROOT / "tests" / "compatibility" / "format2" / "exported.pacviz"
DAMAGED = "is damaged, or is not a pacviz run"


def read(content):
    return read_run(io.BytesIO(content), "the file")


def rezipped(content, change, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as new:
        for name, member in change({name: old.read(name) for name in old.namelist()}).items():
            if member is not None:
                new.writestr(name, member)
    return buffer.getvalue()


def with_member(start, change):
    def changed(members):
        name = next(name for name in members if name.startswith(start))
        return members | {name: change(members[name])}

    return lambda content: rezipped(content, changed)


def with_document(**changes):
    return with_member("run.json", lambda text: json.dumps(json.loads(text) | changes))


def forged(members=None, **changes):
    """With checksums that match, as another program could write them."""

    def forge(content):
        file = read(content)
        return RunFile(file.run.model_copy(update=changes), file.members | (members or {})).encode()

    return forge


def swapped(members):
    first, second = [name for name in members if name.startswith("probe-")][:2]
    return members | {first: members[second], second: members[first]}


def flipped(content):
    middle = len(content) // 2
    return content[:middle] + bytes(byte ^ 1 for byte in content[middle : middle + 200]) + content[middle + 200 :]


FAULTS = {
    "empty": (lambda _: b"", DAMAGED),
    "truncated": (lambda content: content[: len(content) // 2], DAMAGED),
    "flipped bits": (flipped, DAMAGED),
    "a table": (lambda _: b"x,t,u\n1,2,3\n", DAMAGED),
    "another zip": (lambda content: rezipped(content, lambda _: {"notes.txt": b"hello"}), DAMAGED),
    "compressed": (lambda content: rezipped(content, dict, zipfile.ZIP_DEFLATED), "it is compressed"),
    "other JSON": (with_member("run.json", lambda _: b"[]"), DAMAGED),
    "no prior": (with_member("prior", lambda _: None), DAMAGED),
    "no rows": (with_member("observations", lambda _: None), DAMAGED),
    "no posterior": (with_member("trainposterior", lambda _: None), DAMAGED),
    "changed weights": (with_member("prior", lambda content: content[:-8] + bytes(8)), DAMAGED),
    "swapped records": (lambda content: rezipped(content, swapped), DAMAGED),
    "an edited document": (with_document(title="Another"), DAMAGED),
    "a path as its id": (forged(id="../up"), DAMAGED),
    "a path as its prior's key": (forged(prior_key="../../model"), DAMAGED),
    "a path as a record's name": (forged({"../../model": KnownRows().encode()}), DAMAGED),
    "half a result": (forged(result={"bounds": {}}), DAMAGED),
    "no problem": (forged(source="["), DAMAGED),
    "no record": (forged({"prior": b"hello"}), DAMAGED),
    "newer": (with_document(format=4, unheard_of=1), "saved by a newer pacviz, in format 4"),
}


def the_stored_file(cache):
    (path,) = (cache / "data" / "runs").glob("*.pacviz")
    return path


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_file_gets_a_clear_error_and_changes_nothing(exported, tmp_path, move, fault):
    damage, message = FAULTS[fault]
    exported.write_bytes(damage(exported.read_bytes()))
    before = contents(tmp_path)
    for _ in ("where the run is", "where it is not"):
        done = command("runs", "import", exported)
        assert refused(done, message) and "dye.pacviz" in done.err
        move()
    assert contents(tmp_path) == before


@pytest.mark.parametrize("number", [2, 3])
def test_no_flipped_bit_in_the_zips_directory_changes_the_run(number):
    kept = ("run.json", "observations", "prior", "trainposterior")  # few, so that every byte can be tried
    content = rezipped(FORMAT2.read_bytes(), lambda all_: {n: each for n, each in all_.items() if n.startswith(kept)})
    whole = read(content)
    assert len(whole.members) >= 3
    content = whole.encode() if number == 3 else content
    refusals = 0
    for place in range(content.index(b"PK\x01\x02"), len(content)):
        changed = bytearray(content)
        changed[place] ^= 0x40
        try:
            assert read(changed).members == whole.members, place
        except InputError:
            refusals += 1
    assert refusals > 100


@pytest.mark.parametrize("fault", ["no prior", "no rows", "changed weights", "compressed"])
def test_a_file_of_format_2_is_checked_too(fault):
    with pytest.raises(InputError, match=DAMAGED):
        read(FAULTS[fault][0](FORMAT2.read_bytes()))


def test_members_that_overlap_are_refused_before_they_are_read(exported):
    with zipfile.ZipFile(exported, "a") as archive:
        archive.filelist += archive.filelist[1:] * 100
        archive.comment = b""  # so that the directory is written again
    with pytest.MonkeyPatch.context() as patch, pytest.raises(InputError, match=DAMAGED):
        patch.setattr(zipfile.ZipFile, "read", lambda *_: pytest.fail("a member was read"))
        read(exported.read_bytes())


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_DOCUMENT_BYTES"])
def test_a_file_past_a_limit_is_refused(exported, monkeypatch, limit):
    monkeypatch.setattr(transfer, limit, 1_000)
    assert refused(command("runs", "import", exported), "larger than the limit of 0.001 MB")


@pytest.mark.parametrize("fault", ["empty", "newer", "flipped bits"])
def test_a_faulty_file_among_the_runs_does_not_hide_the_others(own, cache, fault):
    path = the_stored_file(cache)
    pacviz.certify(own.problem, settings=TINY_SETTINGS)
    path.write_bytes(FAULTS[fault][0](path.read_bytes()))
    listing = command("runs", "--json").json
    assert listing["runs"][-1]["name"] == "dye-2"
    assert command("certify", "--run", "dye-2", "--m-d", 123).code == 0
    assert command("certify", "--run", "dye").code == 2
    if fault != "flipped bits":
        assert len(listing["runs"]) == 1 and path.name in listing["unreadable"][0]


@pytest.mark.parametrize("fault", ["no rows", "changed weights", "flipped bits"])
def test_a_damaged_run_is_refused_until_a_backup_repairs_it(own, exported, cache, tmp_path, fault):
    certificate = pacviz.certify(run="dye", fresh=True)  # after the backup was made
    command("runs", "rename", "dye", "mine")
    command("cache", "--clear")
    path = the_stored_file(cache)
    path.write_bytes(FAULTS[fault][0](path.read_bytes()))
    (tmp_path / "report.json").write_text(json.dumps(own.report))
    assert listed()["mine"]["status"] == "damaged"
    for arguments in [
        ("certify", "--run", "mine"),
        ("certify", "--settings", tmp_path / "report.json"),
        ("runs", "export", "mine", tmp_path / "other.pacviz"),
    ]:
        assert refused(command(*arguments), "Importing a backup or an export of it repairs it")
    assert "Repaired mine." in command("runs", "import", exported).out
    assert {name: len(run["certificates"]) for name, run in listed().items()} == {"mine": 1}
    with computed() as stages:
        assert pacviz.certify(run="mine", fresh=True) == certificate | {"run": "mine"}
    assert stages == [] or fault == "flipped bits"  # which may hit a record that the backup lacks


def test_a_backup_replaces_a_file_that_cannot_be_listed_and_that_is_kept_until_the_run_goes(own, exported, cache):
    path = the_stored_file(cache)
    path.write_bytes(truncated := path.read_bytes()[:5000])
    assert "repairs it" in command("runs", "--json").json["unreadable"][0]
    assert "Repaired dye." in command("runs", "import", exported).out
    assert pacviz.certify(run="dye") == own.report
    assert command("runs", "--json").json["unreadable"] == []
    assert truncated in contents(path.parent).values()
    command("runs", "delete", "dye")
    assert contents(path.parent) == {}


def test_an_import_leaves_the_file_of_a_newer_pacviz_alone(exported, cache):
    path = the_stored_file(cache)
    path.write_bytes(newer := FAULTS["newer"][0](path.read_bytes()))
    assert "Imported as dye." in command("runs", "import", exported).out
    assert path.read_bytes() == newer


def test_an_export_of_the_same_network_repairs_a_run_wherever_it_was_trained(own, exported, cache):
    exported.write_bytes(forged(created=datetime.now(UTC))(exported.read_bytes()))
    path = the_stored_file(cache)
    path.write_bytes(FAULTS["no rows"][0](path.read_bytes()))
    assert "Repaired dye." in command("runs", "import", exported).out
    assert pacviz.certify(own.problem, observations=own.rows, settings=TINY_SETTINGS) == own.report


def test_an_export_of_another_network_is_never_mixed_into_a_damaged_run(exported, cache):
    prior = Prior.decode(read(exported.read_bytes()).members["prior"])
    other = prior.replace(weights=prior.weights * 1.001).encode()
    exported.write_bytes(forged({"prior": other})(exported.read_bytes()))
    path = the_stored_file(cache)
    path.write_bytes(damaged := FAULTS["no rows"][0](path.read_bytes()))
    assert "Imported as dye-2." in command("runs", "import", exported).out
    assert path.read_bytes() == damaged


def test_a_repaired_run_of_format_2_keeps_the_conventions_of_its_prior(cache, tmp_path):
    with zipfile.ZipFile(FORMAT2.with_name("store.zip")) as archive:
        backup = archive.read("data/runs/reaction-fast.pacviz")
    (tmp_path / "backup.pacviz").write_bytes(backup)
    (path := cache / "data" / "runs" / "reaction-fast.pacviz").parent.mkdir(parents=True)
    path.write_bytes(FAULTS["changed weights"][0](backup))
    assert "Repaired reaction-fast." in command("runs", "import", tmp_path / "backup.pacviz").out
    conventions = read(path.read_bytes()).run.recipe.conventions
    assert conventions == read(backup).run.recipe.conventions and conventions.seeds_follow_file_order


def test_a_run_that_was_sent_away_to_be_trained_gains_its_network(own, exported, tmp_path, move):
    whole = read(exported.read_bytes())
    rows = {"observations": whole.members["observations"]}
    (tmp_path / "begun.pacviz").write_bytes(RunFile(whole.run.replace(result=None, progress="started"), rows).encode())
    move()
    command("runs", "import", tmp_path / "begun.pacviz")
    assert "here already, as dye" in command("runs", "import", exported).out
    with computed() as stages:
        assert pacviz.certify(run="dye") == own.report
    assert stages == [] and list(listed()) == ["dye"]
