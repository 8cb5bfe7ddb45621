"""A fitted model: its draws, their orientation, summaries and diagnosis."""

from ideal_models.posterior.diagnosis import ConvergenceWarning, Diagnosis
from ideal_models.posterior.fit import Fit
from ideal_models.posterior.orientation import AnchorError, orient

__all__ = ["AnchorError", "ConvergenceWarning", "Diagnosis", "Fit", "orient"]
