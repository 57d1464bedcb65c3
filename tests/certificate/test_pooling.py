"""The pooled bound's split of δ."""

import json
from dataclasses import replace

import pytest

import pacviz
from pacviz.bounds.user_statistics import all_bounds, read_statistics
from pacviz.certificate import choices
from pacviz.certificate.build import certify
from pacviz.common import formatting as fmt
from pacviz.report import latex
from pacviz.report.figures import pooling
from pacviz.runs.importer.format1 import sweep_key
from pacviz.settings import Experiment, Settings
from tests.conftest import bundled, reference
from tests.helpers import close, command, values
from tests.ui.conftest import charts, main_module, visit, words  # noqa: F401


@pytest.mark.parametrize("share", [0.01, 0.5, 0.9])
def test_it_is_two_bounds_whose_deltas_add_up(share):
    s = read_statistics(reference("pinn_bounds")[2]["statistics"] | {"physics_share": share})
    physics = replace(s.of_losses(list(range(1, s.count))), delta=s.delta * share)
    data = replace(s.of_losses([0]), delta=s.delta * (1 - share))
    assert all_bounds(s)["pooled_sobolev"] == close(all_bounds(physics)["sobolev"] + all_bounds(data)["sobolev"])


def test_it_moves_the_pooled_bound_alone_and_is_exploration():
    even, uneven = (pacviz.certify("growth", settings=each) for each in ({}, {"physics_share": 0.1}))
    assert [name for name, value in values(even).items() if value != values(uneven)[name]] == ["pooled_sobolev"]
    assert (even["standing"], uneven["standing"]) == ("fixed in advance", "exploratory")
    assert values(pacviz.certify(settings=uneven)) == values(uneven)


def test_each_share_is_certified_on_a_split_of_its_own():
    records = bundled().records
    seeds = {choices.posterior_for(records, Settings(fresh=True, physics_share=s)).split_seed for s in (0.1, 0.2, 0.5)}
    assert len(seeds) == 3 and "physics_share" not in Settings().identity


def test_a_sweep_of_format_1_stands_in_only_for_settings_that_it_had():
    then = Settings(m_d=300).optimised_for("pooled_sobolev")
    assert sweep_key(Experiment(), then) == "cell-1feb159cdbd1d418cbb6d9b0"
    later = [(Experiment(), then.replace(physics_share=0.1)), (Experiment(prior_labels=0.5), then)]
    assert sweep_key(Experiment(), then) not in [sweep_key(*each) for each in later]


@pytest.mark.parametrize("share", [0, 1, -0.1, "half"])
def test_a_share_that_leaves_one_side_nothing_is_refused(share):
    with pytest.raises(pacviz.InputError, match="physics_share"):
        pacviz.certify("wave", settings={"physics_share": share})


def test_every_surface_names_the_split(tmp_path):
    settings, said = {"m_d": 2, "physics_share": 0.03}, "3% of δ to the physics and 97% to the data"
    certificate = certify(bundled("wave").records, Settings.checked(settings))
    result = certificate.results["pooled_sobolev"]
    (file := tmp_path / "settings.json").write_text(json.dumps(settings))
    assert said in " ".join(command("certify", "wave", "--settings", file, "--details").out.split())
    assert latex.text(said) in latex.table(certificate) and "s = 0.03" in result.formula.where
    assert pooling.split(certificate).figure["data"][-1]["y"] == close([result.value - result.empirical_risk])
    app = visit("bounds", problem="Wave", bound="Pooled Sobolev", m_d="2", physics_share="0.03")
    assert f"bound of {fmt.bound(result.value)}" in words(app) and len(charts(app)) == 6
