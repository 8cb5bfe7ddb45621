"""Bayesian measurement models for votes and surveys, on PyMC and ArviZ."""

from ideal_models.data import DataError, Responses, datasets, read_scdb, read_voteview
from ideal_models.models import (
    CJR,
    GGUM,
    GradedResponse,
    ItemResponseModel,
    ModelError,
    PartialCredit,
    TwoPL,
    simulate,
)
from ideal_models.posterior import (
    AnchorError,
    ComparisonError,
    ConvergenceWarning,
    Diagnosis,
    Fit,
    compare,
    orient,
)
from ideal_models.priors import FourParameterBeta, Prior, PriorError
from ideal_models.sampling import ParallelTempering, SamplerError

__all__ = [
    "CJR",
    "GGUM",
    "AnchorError",
    "ComparisonError",
    "ConvergenceWarning",
    "DataError",
    "Diagnosis",
    "Fit",
    "FourParameterBeta",
    "GradedResponse",
    "ItemResponseModel",
    "ModelError",
    "ParallelTempering",
    "PartialCredit",
    "Prior",
    "PriorError",
    "Responses",
    "SamplerError",
    "TwoPL",
    "compare",
    "datasets",
    "orient",
    "read_scdb",
    "read_voteview",
    "simulate",
]
