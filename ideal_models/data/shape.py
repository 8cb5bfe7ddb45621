"""Check that a table has a row for each person and a column for each item."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ideal_models.data.errors import DataError

_ITEM = "items?|questions?|q|votes?|roll ?(call|number)s?|rc|bills?"
_PERSON = "persons?|respondents?|resp|subjects?|legislators?|members?|justices?|voters?|icpsr"
_TURN = (
    "Pass table.T, or transposed=True to read_responses. If the rows are persons, name their "
    "index 'person', or give read_responses their column as person=."
)


def as_table(data: Any) -> pd.DataFrame:
    """From pandas, polars, a dict of columns or a matrix."""
    data = data.to_pandas() if hasattr(data, "to_pandas") else data
    if not isinstance(data, dict) and np.ndim(data) != 2:
        raise DataError(
            f"Expected a table with a row per person and a column per item, but this "
            f"{type(data).__name__} has {np.ndim(data)} dimensions. Pass a DataFrame or a matrix, "
            "or read a file with read_responses."
        )
    table = pd.DataFrame(data)
    if table.empty:
        raise DataError(f"The table is empty (shape {table.shape}). Check how it was read.")
    for kind, labels in (("person", table.index), ("item", table.columns)):
        if labels.nlevels > 1:
            raise DataError(f"The {kind} labels have several levels. Join them into one.")
        if labels.has_duplicates:
            twice = labels[labels.duplicated()].tolist()[0]
            raise DataError(f"The {kind} label {twice!r} is used twice. Make the labels unique.")
    return table


def check_not_transposed(table: pd.DataFrame) -> None:
    """By its labels."""
    rows, columns = table.index, table.columns
    if (_named(rows, _ITEM) and not _named(columns, _ITEM)) or (
        _named(columns, _PERSON) and not _named(rows, _PERSON)
    ):
        raise DataError(
            f"The table seems to be transposed: its rows ({rows.name or rows[0]!r}) look like "
            f"items or its columns like persons. {_TURN}"
        )


def check_survey_shape(table: pd.DataFrame, sizes: np.ndarray) -> None:
    """Votes often outnumber voters, but a survey's items do not outnumber its respondents."""
    (persons, items), vouched = table.shape, table.index.name == "person"
    if np.median(sizes) > 3 and items > max(3 * persons, 50) and not vouched:
        raise DataError(
            f"The table seems to be transposed: {persons} persons and {items} items are odd for "
            f"answers on a scale. {_TURN}"
        )


def _named(labels: pd.Index, kinds: str) -> bool:
    numbered = re.compile(rf"({kinds})[ _.-]?\d+", re.I)
    if labels.name in ("person", "item"):
        return bool(re.fullmatch(kinds, labels.name))
    named = re.fullmatch(kinds, str(labels.name), re.I)
    return bool(named) or all(numbered.fullmatch(str(label)) for label in labels)
