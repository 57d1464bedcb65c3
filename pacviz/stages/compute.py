"""Which function answers which request. Importing this imports torch."""

from collections.abc import Callable
from typing import Any

import torch

from pacviz.networks.precision import full_precision
from pacviz.stages import (
    accuracy_requests,
    assessing,
    calibrating,
    coefficient_fit,
    data_misfit,
    drawing,
    estimating,
    measuring,
    probing,
    requests,
    solution_samples,
    weight_training,
)
from pacviz.stages.context import Context

STAGES: dict[type[requests.Request[Any]], Callable[[Any, Context], Any]] = {
    requests.TrainPrior: weight_training.train_prior,
    requests.TrainBaseline: weight_training.train_baseline,
    requests.TrainPosterior: weight_training.train_posterior,
    requests.Tabulate: weight_training.tabulate,
    requests.FitCoefficients: coefficient_fit.fit_coefficients,
    requests.EstimateUnknowns: estimating.estimate_unknowns,
    requests.TrainAtNode: estimating.train_at_node,
    requests.TrainAtValues: estimating.train_at_values,
    requests.Compare: data_misfit.compare,
    requests.ChooseSigma: calibrating.choose_sigma,
    requests.Calibrate: calibrating.calibrate,
    requests.Probe: probing.probe,
    requests.ProbeFurther: probing.probe_further,
    requests.Recheck: probing.recheck,
    requests.MeasureConstant: measuring.measure_constant,
    requests.Measure: measuring.measure_network,
    requests.MeasureNoiseless: measuring.measure_noiseless,
    requests.DrawMaps: drawing.draw_maps,
    requests.DrawSpread: drawing.draw_spread,
    requests.DrawFan: solution_samples.draw_fan,
    accuracy_requests.TrainCompanion: weight_training.train_companion,
    accuracy_requests.EncloseResiduals: assessing.enclose_residuals,
    accuracy_requests.EstimateError: assessing.estimate,
    accuracy_requests.ProveError: assessing.prove,
}


def compute(request: requests.Request[Any], context: Context) -> Any:
    """Runs the request's stage and gives its record, which no torch setting of the caller's changes."""
    with full_precision():
        torch.set_default_dtype(torch.float32)  # a traced network may make tensors without naming one
        return STAGES[type(request)](request, context)
