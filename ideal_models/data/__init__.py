"""Responses, their coding, and readers for published formats."""

from ideal_models.data.coding import DataError
from ideal_models.data.responses import Responses
from ideal_models.data.scdb import read_scdb
from ideal_models.data.voteview import read_voteview

__all__ = ["DataError", "Responses", "read_scdb", "read_voteview"]
