"""Which function answers which request. Importing this imports torch."""

from collections.abc import Callable
from typing import Any

import torch

from pacviz.stages import (
    calibrating,
    coefficient_fit,
    data_misfit,
    drawing,
    gradient_survey,
    measuring,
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
    requests.Compare: data_misfit.compare,
    requests.ChooseSigma: calibrating.choose_sigma,
    requests.Calibrate: calibrating.calibrate,
    requests.Probe: calibrating.probe,
    requests.ProbeFurther: gradient_survey.probe_further,
    requests.Recheck: calibrating.recheck,
    requests.MeasureConstant: measuring.measure_constant,
    requests.Measure: measuring.measure_network,
    requests.MeasureNoiseless: measuring.measure_noiseless,
    requests.DrawMaps: drawing.draw_maps,
    requests.DrawSpread: drawing.draw_spread,
    requests.DrawFan: solution_samples.draw_fan,
}


@torch.inference_mode(False)
def compute(request: requests.Request[Any], context: Context) -> Any:
    """With autograd on, even inside a caller's `no_grad` or `inference_mode`, or derivatives would come out as zero."""
    return STAGES[type(request)](request, context)
