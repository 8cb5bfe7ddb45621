"""What the monotone models share: a slope of either sign, and both ways of reporting it."""

from collections.abc import Mapping

import numpy as np

from ideal_models.models.base import ItemResponseModel
from ideal_models.priors.bounds import DefaultBeta


class MonotoneModel(ItemResponseModel):
    """Answers depend on ``slope * theta + intercept``, or ``discrimination * (theta - difficulty)``."""

    default_priors = {
        "slope": DefaultBeta(2, 2, lower=-8, upper=8),
        "intercept": DefaultBeta(2, 2, lower=-10, upper=10),
    }

    def derived(self, draws: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        slope, intercept = draws["slope"], draws["intercept"]
        if slope.ndim == 3:  # several dimensions: along the direction that the item measures
            slope = np.linalg.norm(slope, axis=-1)
        divisor = slope if intercept.ndim == 2 else slope[..., None]
        return {"discrimination": slope, "difficulty": -intercept / divisor}
