"""What a paper must say of a run: the verdict, whether its bound is certified, and a methods paragraph.

It is all plain text, which may hold a user's. The terminal and the LaTeX and HTML exports share it.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from pacviz.bounds.protocol import Bound
from pacviz.certificate.caveats import alerts, too_few
from pacviz.certificate.certificate import Certificate
from pacviz.certificate.claims import all_claims, solution_error
from pacviz.common import formatting as fmt
from pacviz.problems.typeset import greek

_STANDINGS = {
    "certified": "is certified: its settings were frozen before its sample was drawn",
    "conditional": "is on a fresh split, but is not certified",
    "fixed in advance": "is not certified on a fresh split, but its settings were fixed before its sample was drawn",
    "exploratory": "is not certified: it holds only if its settings were fixed before its sample was seen",
}


def on_the_solution(claims: Iterable[Mapping[str, Any]]) -> str:
    """The claims on the solution's error with their essential conditions. They are given as in the JSON."""
    estimate, *proofs = (claim for claim in claims if claim["kind"] == solution_error.KIND)
    sentences = [estimate["sentence"]]
    if estimate["value"] is not None:
        sentences.append("The error is a root mean square, estimated from the equations alone.")
    for proof in proofs:
        sentences.append(proof["sentence"])
        if proof["value"] is not None:
            sentences.append("The proof assumes a classical solution.")
    return " ".join(sentences)


def on_the_unknowns(claims: Iterable[Mapping[str, Any]]) -> str:
    """The same for the claims on unknown coefficients. It is empty if there are none."""
    learnt = [claim for claim in claims if claim["kind"] == "coefficients"]
    # Where a claim has several conditions, the last is on how its interval was found.
    essential = dict.fromkeys(each for claim in learnt for each in claim["conditions"][:-1] or claim["conditions"])
    return " ".join([*(claim["sentence"] for claim in learnt), *essential])


def whether_certified(bound: Bound, standing: str, attempts: int) -> str:
    """Sentences on how firm a bound on the risk is, after so many attempts on its problem."""
    sentences = [f"The {bound.label} bound on the risk {_STANDINGS[standing]}."]
    if bound.constant:
        sentences.append("It rests on estimated constants.")
    if attempts > 1:
        sentences.append(f"The best of the {attempts} attempts on this problem holds only at the sum of their δs.")
    return " ".join(sentences)


def _standing(certificate: Certificate) -> str:
    return whether_certified(certificate.headline.bound, certificate.headline.standing, len(certificate.attempts))


def warnings(certificate: Certificate) -> list[str]:
    """Those that stand beside the headline bound, and those about the network, the problem and the observations."""
    return [f"{certificate.headline.bound.label}: {alert}" for alert in alerts(certificate)] + certificate.warnings


def without_noisy_copies(certificate: Certificate) -> Certificate:
    """For a user's network, only the bounds on that very network, unless the user chose a headline with noise."""
    if certificate.headline.noisy or not certificate.network.bounded_as_it_is:
        return certificate
    return replace(certificate, results={name: each for name, each in certificate.results.items() if not each.noisy})


def _network(certificate: Certificate) -> str:
    problem = certificate.problem
    known = [f"{greek(k)} = {value:.6g}" for k, value in problem.parameters.items() if k not in problem.unknowns]
    sought = [f"{greek(name)} unknown in [{low:g}, {high:g}]" for name, (low, high) in problem.unknowns.items()]
    given = f", with {fmt.listed(known + sought)}" if known + sought else ""
    label = certificate.network.label(certificate.prior.network, certificate.prior.curve.steps)
    seed = certificate.experiment.seed
    if certificate.network.trainable:
        labels = certificate.headline.prior_labels
        taught_by = f"the equations and {labels:,} observations" if labels else "the equations alone"
        network = f"was trained by pacviz on {taught_by} (preset {label}, seed {seed})"
    else:
        network = f"was trained separately, and assessed as it is by pacviz: {label.removeprefix('your ')}, seed {seed}"
    return f"A physics-informed network for “{problem.title}”{given}{',' if given else ''} {network}."


def _risk(certificate: Certificate) -> str:
    result = certificate.headline
    at = certificate.settings
    is_scaled = set(certificate.prior.scaling.losses.values()) != {1}
    sentences = [
        f"Each equation's loss is its squared residual{', divided by a fixed scale' if is_scaled else ''}, "
        "at a random point of its region."
    ]
    if at.m_d:
        noise = f" with noise of {certificate.problem.noise:g}" if certificate.problem.noise else ""
        source = f"rows of {certificate.data_file}" if certificate.data_file else f"labels from the solution{noise}"
        spent = f" ({result.labels_spent:,} were spent in all)" if result.labels_spent > at.m_d else ""
        sentences.append(
            f"The data loss is the {'scaled ' if is_scaled else ''}squared error, and the bound uses {at.m_d:,} "
            f"{source}{spent}."
        )
    sentences.append(
        f"The capped risk is the sum of the losses' expectations, where a loss above {result.cap_in_words()} counts "
        "as that much."
    )
    if result.noisy:
        drawn = ", around weights that were tuned on the sample" if result.weights.objective else ""
        drawn += ", and over the posterior of the unknowns" if certificate.evidence.fit else ""
        sentences.append(
            f"The {result.bound.label} bound is on that risk's average over Gaussian weight noise of σ = "
            f"{fmt.number(at.sigma, 2)}{drawn}. Its probability is over the draw of the sample."
        )
    else:
        sentences.append(
            f"The {result.bound.label} bound is on the network itself. Its probability is over the draw of the sample."
        )
    return " ".join(sentences)


def paragraph(certificate: Certificate) -> str:
    """What was trained, and what the bound on the risk is about."""
    return f"{_network(certificate)} {_risk(certificate)}"


def results(certificate: Certificate) -> str:
    """Every claim with its essential conditions, in the terms that `paragraph` defines."""
    claims = [claim.as_json() for claim in all_claims(certificate)]
    (risk,) = (claim["sentence"] for claim in claims if claim["kind"] == "risk")
    others = [
        claim["sentence"] for claim in claims if claim["kind"] not in (solution_error.KIND, "coefficients", "risk")
    ]
    sentences = [on_the_solution(claims), on_the_unknowns(claims), risk, _standing(certificate), *others]
    if too_few(certificate):  # The estimates lead, and there is no bound to have a standing.
        sentences = [on_the_unknowns(claims), on_the_solution(claims), risk, *others]
    return " ".join(filter(None, sentences))


def verdict(certificate: Certificate) -> str:
    """What an HTML export leads with. Text between ** is emphasised."""
    if too_few(certificate):  # `results` says so.
        estimates = (claim.sentence for claim in all_claims(certificate) if claim.kind == "coefficients")
        return " ".join([*estimates, solution_error.verdict(certificate)])
    return f"{solution_error.verdict(certificate)} {_standing(certificate)}"


def conditions(certificate: Certificate) -> dict[str, list[str]]:
    """What each claim rests on, under a heading that gives its quantity and standing."""
    found = {}
    for claim in all_claims(certificate):
        heading = f"{claim.quantity[0].upper()}{claim.quantity[1:]}"
        if claim.value is not None:
            found[f"{heading} ({claim.standing})"] = list(claim.conditions)
        elif claim.conditions or claim.standing == "proved":  # then they say why there is no number
            found[heading] = list(claim.conditions or [claim.plain_sentence])
    return found
