"""Prior distributions."""

from ideal_models.priors.beta import FourParameterBeta
from ideal_models.priors.prior import Prior, PriorError

__all__ = ["FourParameterBeta", "Prior", "PriorError"]
