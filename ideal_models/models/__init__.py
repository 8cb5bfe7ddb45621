"""The models. Each states its response function and default priors, and inherits the rest."""

from ideal_models.models.base import ItemResponseModel
from ideal_models.models.checks import ModelError
from ideal_models.models.cjr import CJR
from ideal_models.models.ggum import GGUM
from ideal_models.models.graded import GradedResponse
from ideal_models.models.partial_credit import PartialCredit
from ideal_models.models.simulation import simulate
from ideal_models.models.two_pl import TwoPL

__all__ = [
    "CJR",
    "GGUM",
    "GradedResponse",
    "ItemResponseModel",
    "ModelError",
    "PartialCredit",
    "TwoPL",
    "simulate",
]
