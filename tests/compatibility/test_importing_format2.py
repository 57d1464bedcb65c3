"""What the upgrade of a run file of format 2 changes. test_format2.py shows that its numbers stay."""

import io
import json
import shutil
import zipfile

import numpy as np
import pytest

import pacviz
from pacviz.certificate.choices import default_posterior
from pacviz.experiments.conventions import Conventions
from pacviz.records.weights import Posterior
from pacviz.runs.runfile import read_run
from pacviz.runs.startup import open_workspace
from pacviz.settings import Experiment
from tests.conftest import ROOT, bundled, reading
from tests.helpers import command, contents, listed

FORMAT2 = ROOT / "tests" / "compatibility" / "format2"


@pytest.fixture
def store(cache):
    with zipfile.ZipFile(FORMAT2 / "store.zip") as archive:
        archive.extractall(cache)
    return cache / "data" / "runs"


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def edit(path, change, added=()):
    old = members(path)
    change(document := json.loads(old["run.json"]))
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (old | dict(added) | {"run.json": json.dumps(document)}).items():
            archive.writestr(name, content)


def test_reading_writes_nothing_and_the_next_save_keeps_every_record(store):
    before = contents(store)
    library = open_workspace().library
    path = library.path(library.named(name := next(iter(listed()))).id)
    assert contents(store) == before
    old = members(path)
    command("runs", "rename", name, "mine")
    new = members(path)
    assert [json.loads(each.pop("run.json"))["format"] for each in (old, new)] == [2, 3]
    assert new == old


def test_a_run_whose_headline_is_no_longer_offered_opens_on_the_default(store):
    name = json.loads((FORMAT2 / "results" / "rod-few.json").read_text(encoding="utf-8"))["run"]
    library = open_workspace().library
    edit(library.path(library.named(name).id), lambda document: document["settings"].update(bound="sobolev"))
    assert pacviz.certify(run=name)["bound"] == "capped"


def test_an_early_result_is_no_longer_called_fixed_in_advance(store):
    def as_it_once_was(document):
        del document["result"]["baseline"]
        document["result"]["standing"] = "fixed in advance"

    edit(store / "054427.pacviz", as_it_once_was)
    assert open_workspace().library.file("054427").run.result["standing"] == "exploratory"


def test_conventions_go_with_a_prior_of_format_1_and_with_no_other():
    kept = Conventions(stand_in="ic", seeds_follow_file_order=True, trains_despite_jumps=True)
    on_the_same_prior = Experiment(problem="reaction", preset="paper", schedule="paper")
    assert bundled("reaction", "paper").run.recipe.conventions == kept
    assert reading(on_the_same_prior).run.recipe.conventions == kept
    assert reading(on_the_same_prior.replace(seed=1)).run.recipe.conventions == Conventions()
    assert bundled("growth").run.recipe.conventions == Conventions()


def test_only_the_posterior_of_a_certificate_of_format_1_keeps_its_unrounded_kl(store):
    records = bundled("reaction", "paper").records
    default = records.posterior(default_posterior(records, 30_000))
    issued = Posterior(offset=default.offset + np.float32(1e-3), skipped_steps=0, inherited_digest="old")
    slots = [f"trainposterior-{digit * 24}" for digit in "01"]

    def certify_in_float32(document):
        document["recipe"]["network"]["dtype"] = "float32"
        document["certificates"][0]["report"]["bounds"]["sobolev"]["kl"] = issued.unrounded_kl

    added = {f"{slot}.safetensors": each.encode() for slot, each in zip(slots, (issued, default), strict=True)}
    edit(path := store / "reaction-fast.pacviz", certify_in_float32, added)
    file = read_run(io.BytesIO(path.read_bytes()), "the file")
    upgraded, untouched = (Posterior.decode(file.members[slot]) for slot in slots)
    assert (upgraded.kl(records.prior, 1e-6), upgraded.identity) == (issued.unrounded_kl, "old")
    assert untouched.kl(records.prior, 1e-6) == pytest.approx(1.016 * default.unrounded_kl, rel=1e-3)


def test_a_script_may_export_again_over_its_export_of_format_2(store, tmp_path):
    file = shutil.copy(FORMAT2 / "exported.pacviz", tmp_path)
    for _ in range(2):
        assert command("runs", "export", "a-chain-of-two", file).code == 0
    assert json.loads(members(file)["run.json"])["format"] == 3
