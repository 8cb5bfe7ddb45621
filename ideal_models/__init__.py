"""Bayesian measurement models for votes and surveys, on PyMC and ArviZ."""

from ideal_models.data import DataError, Responses, datasets, read_scdb, read_voteview
from ideal_models.models import GGUM, ItemResponseModel
from ideal_models.posterior import AnchorError, ConvergenceWarning, Diagnosis, Fit, orient
from ideal_models.priors import FourParameterBeta, Prior, PriorError
from ideal_models.sampling import ParallelTempering, SamplerError

__all__ = [
    "GGUM",
    "AnchorError",
    "ConvergenceWarning",
    "DataError",
    "Diagnosis",
    "Fit",
    "FourParameterBeta",
    "ItemResponseModel",
    "ParallelTempering",
    "Prior",
    "PriorError",
    "Responses",
    "SamplerError",
    "datasets",
    "orient",
    "read_scdb",
    "read_voteview",
]
