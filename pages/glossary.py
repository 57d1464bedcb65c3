"""The Glossary page: each term and each bound, in a line."""

from pacviz import ui
from pacviz.bounds.registry import BOUNDS
from pacviz.report.tables import Table

TERMS = [
    ("PINN", "A physics-informed neural network: one trained to satisfy a differential equation and its conditions."),
    ("Field", "A function that the network learns, such as u. A system has several."),
    ("Residual", "An equation's left side minus its right side, with the network in place of the fields."),
    ("Misfit", "A residual, or the network minus an observation. It can be small while the solution is wrong."),
    ("Loss ℓ", "A residual squared, at one point. The loss d is (network − observation)². There are N losses."),
    ("Risk R", "A loss averaged over its whole region. The bounds are on the plain sum of the risks."),
    (
        "Sample-weighted risk",
        "Σ (m/M) R, in which a loss with few points counts little. It is named wherever it is meant.",
    ),
    ("Empirical risk R̂", "The same average over the m points of the posterior split. M is the sum of the m."),
    ("Test risk", "The same average over points kept aside. It shows how tight a bound is, and never enters one."),
    ("Gap", "What a bound adds to the empirical risk: the price of certainty."),
    ("Unknown", "A coefficient, such as κ, known only by its range. The network takes it as one more input."),
    ("Prior π", "A Gaussian over weights, centred on a trained network. It is uniform over any unknowns."),
    ("Posterior ρ", "The prior, moved or narrowed to lower the bound. U(π) and U(ρ) are the bound at each."),
    ("Standard error", "How far an estimate typically moves from one sample to the next. It is not ρ's spread."),
    ("Gibbs posterior", "The prior times exp(−λ·empirical risk), rescaled. It makes empirical risk + KL/λ smallest."),
    ("σ", "The standard deviation of every weight under both. A draw of n weights lies about σ√n from the centre."),
    ("KL", "The Kullback-Leibler divergence of the posterior from the prior: the price of learning from the sample."),
    ("χ²", "Another divergence, which the Poincaré bounds pay. χ² + 1 is never less than exp(KL)."),
    ("δ", "The share of samples on which a bound may fail. The chance is over samples, not over networks."),
    ("m_d", "The number of observations that the posterior and the bound use."),
    ("Cap B", "A loss above B counts as B. Every bound is on this capped risk."),
    ("Gradient g", "The mean of ‖∇ℓ‖², taken along the coordinates. g⁰ is its value under the prior."),
    ("Threshold L", "The value at which ‖∇ℓ‖² is clipped. τ is a candidate for it."),
    ("Probe", "The prior's centre moved a distance r in a random direction. Those within R give the constants."),
    ("C_P", "The Poincaré constant: the variance of a loss is at most this times its clipped gradient."),
    ("C_S", "The Sobolev constant: the same for 2Λ(λ)/λ², which controls the loss's whole lower tail."),
    ("Λ(λ)", "The cumulant generating function, ln E exp(λ(Eℓ − ℓ))."),
    ("λ", "A rate that trades fit against KL. Its unit is one over the loss's."),
    ("Borrowed constants", "The data loss takes a condition's constants, for want of labels to calibrate on."),
    ("Comparator Δ", "How far the true risk p lies from the empirical risk q. Υ is its worst-case moment."),
    ("Lower envelope", "What no comparator can beat for a family of losses: its Cramér function, at Υ = 1. No bound."),
    ("Reserve", "A third of your observations, kept unseen. It can certify one choice of settings, once."),
    ("Says nothing, ∅", "Any network meets the bound, or a constant network does under the same cap."),
    ("Vacuous", "Too large to compute."),
    ("Baseline", "The held-out bound on one network with no noise, which a PAC-Bayes bound must beat."),
    ("Exploratory", "Its settings may have been chosen after seeing the sample, so it is not a guarantee."),
    ("Certified", "A bound with no estimated constant, on a sample drawn after the settings were frozen."),
    ("Conditional", "True if the estimated constants are large enough, and up to Monte Carlo error."),
]

ui.table(Table(["Term", "Meaning"], [list(term) for term in TERMS], words={1}))
bounds = [[bound.label, bound.in_paper or "not in it", bound.about] for bound in BOUNDS.values()]
ui.table(Table(["Bound", "In the paper", "In a line"], bounds, words={1, 2}))
