"""Persons' answers to items."""

import copy
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd

from ideal_models.data.coding import MISSING, DataError, PerItem, as_list, by_item, encode


class Responses:
    """A persons x items table of ordered answers, some of them missing.

    Parameters
    ----------
    data : DataFrame or array
        One row per person and one column per item. NaN and None are missing.
    missing : list or dict of lists, optional
        Further values that mean no answer, for all items or by item.
    categories : list or dict of lists, optional
        The answers from lowest to highest, for all items or by item. By default an ordered
        categorical keeps its order, and whole numbers run from an item's least to its greatest.
    person_info, item_info : DataFrame, optional
        Descriptions, indexed by label. They are carried into the tables of a fit.

    Attributes
    ----------
    codes : ndarray
        Persons x items category numbers from 0, and -1 where missing.
    persons, items : Index
        The labels.
    categories : list of tuple
        Each item's answers, in order.

    Examples
    --------
    >>> Responses(pd.DataFrame({"tax": [1, 2, 4], "war": [1, 99, 2]}), missing=[99])
    <Responses: 3 persons x 2 items, 2-4 categories, 17% missing>
    """

    def __init__(
        self,
        data: Any,
        *,
        missing: PerItem = None,
        categories: PerItem = None,
        person_info: pd.DataFrame | None = None,
        item_info: pd.DataFrame | None = None,
    ) -> None:
        table = _as_table(data)
        self.codes, self.categories = encode(table, missing, categories)
        self._missing = by_item(missing, table.columns, "missing")
        self.person_info = pd.DataFrame(person_info).reindex(table.index).rename_axis("person")
        self.item_info = pd.DataFrame(item_info).reindex(table.columns).rename_axis("item")
        if not self.observed.any():
            raise DataError("Every answer is missing. Check missing= and the data's coding.")

    @property
    def persons(self) -> pd.Index:
        return self.person_info.index

    @property
    def items(self) -> pd.Index:
        return self.item_info.index

    @property
    def shape(self) -> tuple[int, ...]:
        return self.codes.shape

    @property
    def observed(self) -> np.ndarray:
        """Whether each person answered each item."""
        return self.codes != MISSING

    @property
    def n_categories(self) -> np.ndarray:
        """The number of categories of each item."""
        return np.array([len(scale) for scale in self.categories])

    def to_frame(self) -> pd.DataFrame:
        """The category numbers, labelled, with NaN where missing."""
        return pd.DataFrame(np.where(self.observed, self.codes, np.nan), self.persons, self.items)

    def filter(self, min_minority: float = 0.0, min_participation: float = 0.0) -> Self:
        """Drop lopsided items, then rarely seen persons, then items that are left unanimous.

        Parameters
        ----------
        min_minority : float
            The least share of an item's answers that must differ from its commonest.
        min_participation : float
            The least share of the remaining items that a person must have answered.
        """
        if not (0 <= min_minority < 1 and 0 <= min_participation <= 1):
            raise DataError(
                f"min_minority={min_minority} and min_participation={min_participation} must be "
                "shares between 0 and 1: write 0.10 for 10%."
            )
        kept = self._contested(min_minority)
        kept = kept._take(persons=kept.observed.mean(axis=1) >= min_participation)
        return kept._contested(0.0)

    def drop(self, persons: Iterable[Any] = (), items: Iterable[Any] = ()) -> Self:
        """A copy without the persons and items that have these labels."""
        return self._take(_others(self.persons, persons), _others(self.items, items))

    def conform(self, data: Any, missing: PerItem = None) -> Self:
        """Other persons' answers to these items, coded alike. Columns are matched by name."""
        info, scales = None, dict(zip(self.items, self.categories, strict=True))
        if isinstance(data, Responses):
            data, info = data._answers(), data.person_info
        elif isinstance(data, pd.Series):
            data = data.to_frame().T
        elif not isinstance(data, pd.DataFrame | dict) and np.shape(data)[-1:] == self.shape[1:]:
            data = pd.DataFrame(np.atleast_2d(data), columns=self.items)
        elif not isinstance(data, pd.DataFrame | dict):
            raise DataError(f"An array needs a column for each of the {self.shape[1]} items.")
        table = _as_table(data).rename(
            columns=dict(zip(self.items.astype(str), self.items, strict=True))
        )
        unknown, absent = (
            table.columns.difference(self.items, sort=False),
            self.items.difference(table.columns, sort=False),
        )
        if len(unknown) and len(absent):
            raise DataError(
                f"The column {unknown.tolist()[0]!r} is not a fitted item, and the item "
                f"{absent.tolist()[0]!r} has no column. Rename the column, or drop it."
            )
        extra = by_item(missing, self.items, "missing")
        skipped = {item: self._missing.get(item, ()) + extra.get(item, ()) for item in self.items}
        twin = copy.copy(self)
        twin.codes, _ = encode(table.reindex(columns=self.items), skipped, scales)
        twin.person_info = pd.DataFrame(info).reindex(table.index).rename_axis("person")
        return twin

    def _answers(self) -> pd.DataFrame:
        """The table in its original coding."""
        values = [
            np.array([*scale, None], object)[column]
            for scale, column in zip(self.categories, self.codes.T, strict=True)
        ]
        return pd.DataFrame(np.column_stack(values), self.persons, self.items)

    def recoded(self, codes: np.ndarray) -> Self:
        """A copy with the same labels and scales, and these category numbers."""
        twin = copy.copy(self)
        twin.codes = codes.astype(np.int8)
        return twin

    def _contested(self, min_minority: float) -> Self:
        counts = np.array([(self.codes == k).sum(axis=0) for k in range(self.n_categories.max())])
        answered = counts.sum(axis=0)
        minority = answered - counts.max(axis=0)
        share = minority / np.maximum(answered, 1)
        return self._take(items=(minority > 0) & (share >= min_minority))

    def _take(self, persons: Any = slice(None), items: Any = slice(None)) -> Self:
        taken = copy.copy(self)
        taken.codes = self.codes[persons][:, items]
        if not taken.observed.any():
            raise DataError("No answers would be left. Drop less, or lower the filter's limits.")
        taken.categories = [self.categories[j] for j in np.arange(self.shape[1])[items]]
        taken.person_info = self.person_info.iloc[persons]
        taken.item_info = self.item_info.iloc[items]
        return taken

    def __repr__(self) -> str:
        fewest, most = self.n_categories.min(), self.n_categories.max()
        return (
            f"<Responses: {self.shape[0]} persons x {self.shape[1]} items, "
            f"{most if fewest == most else f'{fewest}-{most}'} categories, "
            f"{1 - self.observed.mean():.0%} missing>"
        )


def _as_table(data: Any) -> pd.DataFrame:
    if not isinstance(data, dict) and np.ndim(data) != 2:
        raise DataError(
            f"Expected a table with a row per person and a column per item, but this "
            f"{type(data).__name__} has {np.ndim(data)} dimensions. Pass a DataFrame or a matrix."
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


def _others(labels: pd.Index, dropped: Iterable[Any]) -> np.ndarray:
    dropped = as_list(dropped)
    for label in dropped:
        if label not in labels:
            raise DataError(f"There is no {labels.name} {label!r} to drop. See .{labels.name}s.")
    return ~labels.isin(dropped)
