"""A user's module, traced into a graph and differentiated by our own rules."""

import copy

import numpy as np
import pytest
import torch
from torch import nn

from pacviz.common.errors import InputError
from pacviz.networks import graph_program, measure
from pacviz.networks.graph_rules import Jet, apply
from pacviz.networks.jets import plan_for
from pacviz.networks.kinds import load_network
from pacviz.networks.losses import Loss
from pacviz.problems.reader import problem_source, read_problem
from pacviz.problems.sampling import sample
from pacviz.records.graph import Step
from pacviz.records.weights import Posterior, Prior
from pacviz.stages.user_network import adopt
from tests.conftest import ROOT
from tests.own_networks import SMOOTH, Applied, Around, plain

WAVE, REACTION = (read_problem(problem_source(name)) for name in ("wave", "reaction"))


def loaded(prior, problem=WAVE, loss="p"):
    network = load_network(Prior.decode(prior.encode()), problem, torch.device("cpu"))
    return Loss(problem.losses[loss], network), network.tensor(prior.weights)[None]


def by_autograd(module, points):
    """Wave's residual, and the square of its gradient."""

    def slopes(values):
        return torch.autograd.grad(values.sum(), at, create_graph=True)[0].T

    at = torch.tensor(points, requires_grad=True)
    u_x, u_t = slopes(module(at))
    residual = slopes(u_t)[1] - 4 * slopes(u_x)[0]
    return residual.detach().numpy(), slopes(residual**2).square().sum(0).detach().numpy()


QUICK = ("fourier", "written in place", "attention", "polar")


@pytest.mark.parametrize(
    "name", [name if name in QUICK else pytest.param(name, marks=pytest.mark.slow) for name in SMOOTH]
)
def test_a_modules_residual_and_its_gradient_are_autograds(name):
    module, points = SMOOTH[name](), sample(WAVE, 20, "test")
    own, prior = adopt(module, WAVE)
    if name == "layer norm":  # whose third derivative autograd gets wrong
        module = plain(
            lambda: Applied(
                lambda z: (c := z.tanh() - z.tanh().mean(1, True)) / (c.square().mean(1, True) + 1e-5).sqrt()
            )
        )
    residual, gradient = by_autograd(module.eval().double(), points)
    loss, weights = loaded(prior)
    np.testing.assert_allclose(measure.residuals(loss, weights, points)[0], residual, rtol=1e-7, atol=1e-12)
    np.testing.assert_allclose(
        measure.losses_and_gradients(loss, weights, points)[1, 0], gradient, rtol=1e-6, atol=1e-20
    )
    assert own.rough is None


def test_an_operator_with_no_rule_of_its_own_takes_the_general_one():
    plan, at = plan_for(frozenset({(2, 1)})), torch.tensor([[0.7, 1.3]], dtype=torch.float64)
    x, t = (Jet(at[:, k] if not any(o) else at[:, k] * 0 + (sum(o) == o[k] == 1) for o in plan.orders) for k in (0, 1))
    found = apply(plan, torch.ops.aten.pow.Tensor_Tensor, [x, t], {})[plan.index[2, 1]]
    assert float(found) == pytest.approx(0.7**-0.7 * (2 * 1.3 - 1 + 1.3 * 0.3 * np.log(0.7)))


@pytest.mark.parametrize(("name", "noisy", "in_all"), [("tanh", 67, 67), ("fourier", 57, 58), ("symmetric", 0, 67)])
def test_only_linear_layers_that_are_used_once_get_noise(name, noisy, in_all):
    own = adopt(SMOOTH[name](), WAVE)[0]
    assert (own.noisy_weights, own.weights) == (noisy, in_all)


@pytest.mark.parametrize("loss_name", ["p", "b"])
def test_noise_by_the_shortcut_has_the_law_of_drawing_every_weight(loss_name):
    """`b` is periodic, so its two ends must share a draw."""
    loss, weights = loaded(adopt(SMOOTH["fourier"](), REACTION)[1], REACTION, loss_name)
    point = np.array([[1.0, 0.3]])
    drawn = weights + 0.3 * torch.randn(600, weights.shape[1], generator=torch.Generator().manual_seed(0))
    whole = measure.residuals(loss, drawn, point)[:, 0] ** 2
    shortcut = measure.under_noise(loss, weights, 0.3, point.repeat(20_000, 0), ("test",), False)[0]
    assert abs(shortcut.mean() - whole.mean()) < 3 * whole.std() / len(whole) ** 0.5
    assert (
        abs(shortcut.mean() - measure.residuals(loss, weights, point)[0, 0] ** 2) > 3 * whole.std() / len(whole) ** 0.5
    )


def test_the_weights_gradient_is_autograds():
    module, points = plain().double(), sample(WAVE, 9, "test")
    loss, weights = loaded(adopt(module, WAVE)[1])
    (found,) = torch.autograd.grad(
        loss.residual(weights.requires_grad_(), torch.tensor(points)).square().sum(), weights
    )
    step = 1e-6 * torch.randn(weights.shape, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    ahead, behind = ((measure.residuals(loss, weights.detach() + s, points) ** 2).sum() for s in (step, -step))
    assert float((found * step).sum()) == pytest.approx((ahead - behind) / 2, rel=1e-6)


def test_the_module_is_left_as_it_was_and_its_key_follows_its_weights():
    module = SMOOTH["batch norm and dropout"]().train()
    module[2].eval()
    before, random = copy.deepcopy(module.state_dict()), torch.get_rng_state()
    key = adopt(module, WAVE)[0].key
    assert [part.training for part in module] == [True, True, False, True, True]
    assert all(torch.equal(before[name], tensor) for name, tensor in module.state_dict().items())
    assert all(weight.grad is None for weight in module.parameters()) and torch.equal(random, torch.get_rng_state())
    assert adopt(copy.deepcopy(module), WAVE)[0].key == key
    module[0].bias.data[0] += 1e-6
    assert adopt(module, WAVE)[0].key != key


def test_a_kink_that_the_equations_allow_only_withdraws_the_gradient_bounds():
    assert adopt(plain(nn.ReLU, 20), REACTION)[0].rough in ("u_t", "u_x")
    assert adopt(plain(nn.ELU, 20), WAVE)[0].rough in ("u_tt", "u_xx")


def _values(module, problem=WAVE):
    loss, weights = loaded(adopt(module, problem)[1], problem)
    return measure.fields(loss.network, weights, sample(problem, 5, "test"))[0, 0]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    "wrap",
    [
        torch.jit.script,
        lambda module: torch.compile(module, backend="eager"),
        nn.DataParallel,
        lambda module: torch.export.export(
            module, (torch.rand(5, 2),), dynamic_shapes=({0: torch.export.Dim("n")},)
        ).module(),
        lambda module: Applied(lambda points: module(points)),  # whose weights torch does not list
    ],
)
@pytest.mark.slow
def test_a_wrapped_module_is_the_same_network(wrap):
    np.testing.assert_allclose(_values(wrap(plain())), _values(plain()), rtol=1e-12)


def test_group_normalisation_is_torchs():
    module = plain(lambda: nn.GroupNorm(2, 6)).double()
    nn.init.normal_(module[1].weight), nn.init.normal_(module[1].bias)
    np.testing.assert_allclose(_values(module), module(torch.tensor(sample(WAVE, 5, "test")))[:, 0].detach())


@pytest.mark.slow
def test_a_corners_root_and_a_distant_origin_are_no_reason_to_refuse():
    def corner(inner, p):
        angle = torch.atan2(p[:, :1] - p[:, 1:], -p.sum(1, True))  # whose cut lies outside the L
        return inner(p) + p.square().sum(1, True) ** (1 / 3) * (2 * angle / 3).cos()

    shape = read_problem(problem_source(ROOT / "examples" / "poisson-l-shape.toml"))
    assert adopt(Around(corner), shape)[0].rough is None
    late = read_problem('[domain]\nt = [1e9, 1000000010]\n[equations]\np = "u_tt = -u"\nic = "u(1e9) = 0"')
    assert adopt(Around(lambda inner, p: inner(p - 1e9), plain(inputs=1).double()), late)[0].rough is None


def _masked(inner, points):
    output = torch.zeros(len(points), 1)
    output[points[:, 0] > -1] = inner(points[points[:, 0] > -1])
    return output


def _diverged():
    module = plain()
    module[0].bias.data[0] = float("nan")
    return module


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: plain(nn.ReLU, 20), "jumps along"),
        (lambda: plain(nn.LeakyReLU, 20), "jumps along"),
        (lambda: Around(lambda inner, p: inner(p) + 1e-3 * (p[:, :1] - 0.5).abs()), "u_x jumps along x"),
        (lambda: Around(lambda inner, p: inner(20 * p).sin() + (p[:, 1:] > 0.3)), "u jumps along t"),
        (lambda: Around(lambda inner, p: inner(p - p.mean(0))), "depends on the other rows"),
        (lambda: Around(lambda inner, p: 1e5 + inner(p - p.mean(0))), "depends on the other rows"),
        (lambda: Around(lambda inner, p: 1e5 + inner(p) + 0.05 * (p[:, :1] > 0.5)), "u jumps along x"),
        (lambda: Around(lambda inner, p: 1e4 + inner(p) * (0 if (p[:, 1] == 0).all() else 1)), "branch on its input"),
        (lambda: Applied(lambda p: torch.where(p[:, 1] == 0, p[:, 0].sin(), 0)), "u on the points of ic is not its"),
        (lambda: Around(lambda inner, p: p[:, 1:].relu() * inner(p)), "u_t on the points of ig is not its limit"),
        (lambda: nn.LazyLinear(1), "lazy layers"),
        (lambda: Around(lambda inner, p: inner(p / p.max())), "depends on the other rows"),
        (lambda: Around(lambda inner, p: inner(p).flip(0)), "depends on the other rows"),
        (lambda: plain(lambda: nn.BatchNorm1d(6, track_running_stats=False)), "depends on the other rows"),
        (lambda: plain(lambda: Applied(nn.functional.dropout)), "other outputs each time"),
        (lambda: Around(lambda inner, p: inner(torch.tensor(np.sin(p.detach().numpy())))), "outside torch"),
        (lambda: Around(lambda inner, p: inner(p) * (0 if (p[:, 1] == 0).all() else 1)), "branch on its input"),
        (lambda: Around(_masked), "torch.where"),
        (lambda: plain(inputs=3), r"tensor of shape \(n, 2\), with the columns x, t"),
        (lambda: plain(outputs=2), r"shape \(503, 1\).*shape \(503, 2\)"),
        (lambda: Around(lambda inner, p: (inner(p), p)), "It gave tuple"),
        (lambda: Around(lambda inner, p: inner(p) + (p[:, :1] - 0.5).log()), "NaN or infinite at x = "),
        (lambda: torch.export.export(plain(), (torch.rand(5, 2),)).module(), "dynamic_shapes.*Guard failed"),
        (_diverged, "training diverged"),
        (lambda: plain().half(), "float16"),
        (lambda: lambda points: points, "must be a torch.nn.Module .* not function"),
        (lambda: nn.Bilinear(1, 1, 1), "Wrap one that takes them apart.*input2"),
    ],
)
@pytest.mark.slow
def test_a_module_that_would_mislead_is_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        adopt(make(), WAVE)


@pytest.mark.parametrize(
    "op",
    [
        *("from_file.default", "add_.Tensor", "as_strided.default", "rand.default", "nothing", "empty.memory_format"),
        "max_pool2d_with_indices_backward.default",
    ],
)
def test_a_stored_graph_can_only_compute(op):
    prior = adopt(plain(), WAVE)[1]
    with pytest.raises(InputError, match="uses the operation"):
        loaded(prior.replace(graph=prior.graph.replace(steps=[*prior.graph.steps, Step(op=op)])))


def _ending_in(*steps):
    """Measures a network whose stored graph has gained these steps, after its output."""
    prior = adopt(plain(), WAVE)[1]
    output = Step(op="alias.default", args=[{"step": len(prior.graph.steps) - 1}])
    loss, weights = loaded(prior.replace(graph=prior.graph.replace(steps=[*prior.graph.steps, *steps, output])))
    return measure.residuals(loss, weights, sample(WAVE, 2_000, "test"))


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (Step(op="full.default", args=[[2**14, 2**15], 1.0]), "would take 4.3 GB"),
        (Step(op="repeat.default", args=[{"step": 0}, [1, 2**27]]), "would take .* GB for a batch of 1,"),
        (Step(op="full_like.default", args=[{"step": 0}, 1.0], options={"device": "cpu"}), "uses the operation"),
        (Step(op="full.default", args=[[1], 1.0], options={"dtype": {"dtype": "load"}}), "cannot be run.*load"),
        (Step(op="full.default", args=[[1], 1.0], options={"dtype": {"dtype": "complex64"}}), "cannot be run"),
        (Step(op="alias.default", args=[{"step": 999}]), "cannot be run"),
    ],
)
def test_a_stored_graph_is_refused_before_it_takes_memory_or_names_anything_but_a_dtype(step, cause):
    with pytest.raises(InputError, match=cause):
        _ending_in(step)


@pytest.mark.parametrize(
    "last",
    [
        Step(op="repeat.default", args=[{"step": 0}, [1, 500]]),
        Step(op="full.default", args=[[1, 1], 1.0]),
        Step(op="full.default", args=[[{"rows": 1}, 1], 1], options={"dtype": {"dtype": "int64"}}),
    ],
)
def test_a_stored_graph_must_give_one_real_number_for_each_field_at_each_point(last):
    """The passes' outputs are joined, so a wide one would escape the limit on one pass."""
    prior = adopt(plain(), WAVE)[1]
    loss, weights = loaded(prior.replace(graph=prior.graph.replace(steps=[*prior.graph.steps, last])))
    with pytest.raises(InputError, match="one real number for each field"):
        measure.fields(loss.network, weights, sample(WAVE, 20, "test"))


def test_a_graph_that_is_too_large_for_one_pass_is_run_in_several(monkeypatch):
    whole = _ending_in()
    monkeypatch.setattr(graph_program, "MAX_NUMBERS", 70_000)  # 2,000 points take 280,000
    np.testing.assert_allclose(_ending_in(), whole, rtol=1e-12)


def test_stored_weights_must_have_their_stated_shape():
    prior = adopt(plain(), WAVE)[1]
    with pytest.raises(InputError, match="do not fit"):
        prior.replace(weights=prior.weights[:-1])
    with pytest.raises(InputError, match="not a vector"):
        Posterior.checked({"offset": prior.weights[:, None], "skipped_steps": 0})


def test_single_precisions_rounding_of_a_coordinate_is_named_and_the_advice_works():
    late = read_problem(
        '[domain]\nt = [1700000000, 1700003600]\n[equations]\np = "u_t = -u/900"\nic = "u(1700000000) = 4"'
    )
    module = Around(lambda inner, t: inner((t - 1700001800) / 1800), plain(inputs=1))
    with pytest.raises(InputError, match=r"float32, which rounds t to multiples of 128 in a range of 3600.*double"):
        adopt(module, late)
    assert adopt(module.double(), late)[0].rough is None


def test_the_jump_of_an_angle_is_named_and_the_advice_works():
    def angle(points):
        return torch.atan2(points[:, 1:] - 0.5, points[:, :1] - 2)

    with pytest.raises(InputError, match=r"u jumps along t, near x = [\d.]+, t = 0.5, .* uses atan2"):
        adopt(Around(lambda inner, p: inner(torch.cat([p[:, :1], angle(p)], 1))), WAVE)
    assert adopt(Around(lambda inner, p: inner(torch.cat([angle(p).cos(), angle(p).sin()], 1))), WAVE)[0].rough is None


class Annealed(nn.Module):
    """Its own `train` does more than set the flag."""

    def __init__(self):
        super().__init__()
        self.inner, self.gain = plain(), 0.5

    def train(self, mode=True):
        self.gain = 0.5 if mode else 1.0
        return super().train(mode)

    def forward(self, points):
        return self.gain * self.inner(points)


class WithTrainingLoop(nn.Sequential):
    def train(self, iterations):
        raise AssertionError("the training loop was run")


def test_a_modules_own_switch_of_mode_is_used_and_undone_but_its_training_loop_is_never_run():
    annealed = Annealed()
    for module in (annealed, nn.Sequential(WithTrainingLoop(nn.Dropout(), annealed))):
        np.testing.assert_allclose(_values(module), _values(plain()), rtol=1e-12)
        assert annealed.gain == 0.5 and all(part.training for part in module.modules())


def test_a_network_that_is_too_large_for_one_pass_is_searched_for_jumps_in_several(monkeypatch):
    monkeypatch.setattr(graph_program, "MAX_NUMBERS", 40_000)  # 256 points take twice that
    with pytest.raises(InputError, match="u_x jumps along x"):
        adopt(Around(lambda inner, p: inner(p) + (p[:, :1] - 0.5).abs(), plain(width=20)), WAVE)
