"""The models. Each states its response function and default priors, and inherits the rest."""

from ideal_models.models.base import ItemResponseModel
from ideal_models.models.ggum import GGUM

__all__ = ["GGUM", "ItemResponseModel"]
