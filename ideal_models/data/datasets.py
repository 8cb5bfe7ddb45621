"""Small vote records that come with the package."""

from importlib.resources import files

import pandas as pd

from ideal_models.data.responses import Responses
from ideal_models.data.voteview import read_voteview

__all__ = ["rehnquist", "senate109"]

_BUNDLED = files("ideal_models.data") / "bundled"


def senate109() -> Responses:
    """The 109th US Senate (2005-06): 101 senators and the President on 645 roll calls.

    Compiled by Jeff Lewis and Keith Poole, and distributed in Simon Jackman's R package pscl.
    """
    return read_voteview(str(_BUNDLED / "senate109.ord"))


def rehnquist() -> Responses:
    """The Rehnquist Court (1994-2004): 9 justices on 485 divided cases; 1 is a liberal vote.

    From Harold Spaeth's Supreme Court database, as distributed in the R package MCMCpack by
    Andrew Martin, Kevin Quinn and Jong Hee Park.
    """
    cases = pd.read_csv(str(_BUNDLED / "rehnquist.csv"), index_col="case")
    return Responses(cases.drop(columns="term").T, item_info=cases[["term"]])
