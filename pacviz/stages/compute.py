"""Which function answers which request. Importing this imports torch."""

from collections.abc import Callable
from typing import Any

import torch

from pacviz.stages import calibrating, comparing, drawing, fanning, fitting, inferring, measuring, requests, surveying
from pacviz.stages.bench import Bench

STAGES: dict[type[requests.Request[Any]], Callable[[Any, Bench], Any]] = {
    requests.TrainPrior: fitting.train_prior,
    requests.TrainBaseline: fitting.train_baseline,
    requests.TrainPosterior: fitting.train_posterior,
    requests.Tabulate: fitting.tabulate,
    requests.FitCoefficients: inferring.fit_coefficients,
    requests.Compare: comparing.compare,
    requests.ChooseSigma: calibrating.choose_sigma,
    requests.Calibrate: calibrating.calibrate,
    requests.Probe: calibrating.probe,
    requests.ProbeFurther: surveying.probe_further,
    requests.Recheck: calibrating.recheck,
    requests.MeasureConstant: measuring.measure_constant,
    requests.Measure: measuring.measure_network,
    requests.MeasureNoiseless: measuring.measure_noiseless,
    requests.DrawMaps: drawing.draw_maps,
    requests.DrawSpread: drawing.draw_spread,
    requests.DrawFan: fanning.draw_fan,
}


@torch.inference_mode(False)
def compute(request: requests.Request[Any], bench: Bench) -> Any:
    """With autograd on, even inside a caller's `no_grad` or `inference_mode`, or derivatives would come out as zero."""
    return STAGES[type(request)](request, bench)
