"""Person variables as the columns of a regression."""

from typing import Any

import formulaic
import numpy as np
import pandas as pd
from formulaic.errors import FormulaicError

from ideal_models.data.errors import DataError
from ideal_models.data.formulas import formula_variables


class Covariates:
    """The columns that `formula` makes of `table`, centred, and with no constant.

    Centring leaves the scale's origin at the average person.
    """

    def __init__(self, formula: str | None, table: pd.DataFrame) -> None:
        self.formula, self.variables = formula, formula_variables(formula)
        self.names: list[str] = []
        self.matrix = np.empty((len(table), 0))
        if formula is None:
            return
        table = self._complete(table)
        for name in table.select_dtypes("category"):
            table[name] = table[name].cat.remove_unused_categories()
        full = self._evaluate(formulaic.Formula(formula), table)
        self._spec, self.names = full.model_spec, [n for n in full.columns if n != "Intercept"]
        self._means = full[self.names].to_numpy(float).mean(axis=0)
        self.matrix = full[self.names].to_numpy(float) - self._means
        scaled = self.matrix / (self.matrix.std(axis=0) + 1e-12 * abs(self._means) + 1e-300)
        for k, name in enumerate(self.names, start=1):
            if np.linalg.matrix_rank(scaled[:, :k], tol=1e-3 * len(scaled) ** 0.5) < k:
                raise DataError(
                    f"The covariate {name!r} is constant, or follows from those before it. "
                    "Remove it from the formula, and do not remove the intercept."
                )

    @property
    def scales(self) -> np.ndarray:
        """Each column's sd, to a power of two, so that similar data sets share their priors."""
        return 2 ** np.log2(self.matrix.std(axis=0)).round()

    def index(self) -> pd.Index:
        """For a table of coefficients."""
        if not self.names:
            raise ValueError("This model has no coefficients. Make it with covariates='age + ...'.")
        return pd.Index(self.names, name="covariate")

    def of(self, table: pd.DataFrame) -> np.ndarray:
        """The same columns for other persons."""
        if self.formula is None:
            return np.empty((len(table), 0))
        table = self._complete(table)
        for term, (_, state) in self._spec.encoder_state.items():
            if term in table and "categories" in state:
                for level in set(table[term]) - set(state["categories"]):
                    raise DataError(f"No fitted person has {term} {level!r}. Use a fitted level.")
        return self._evaluate(self._spec, table)[self.names].to_numpy(float) - self._means

    def _complete(self, table: pd.DataFrame) -> pd.DataFrame:
        for name in self.variables:
            if name not in table:
                raise DataError(
                    f"The covariate {name!r} is not a person variable. Give it as a column beside "
                    "the items, or in the person_info of Responses."
                )
            if (absent := table.index[table[name].isna()]).size:
                raise DataError(
                    f"The covariate {name!r} is missing for {absent.size} persons, such as "
                    f"{absent.tolist()[0]!r}. Drop them, impute it, or make 'unknown' a level."
                )
        return table[self.variables].copy()

    def _evaluate(self, spec: Any, table: pd.DataFrame) -> pd.DataFrame:
        try:
            with np.errstate(all="ignore"):
                matrix = spec.get_model_matrix(table, context={}, na_action="raise")
        except (FormulaicError, ValueError) as error:
            raise DataError(f"Cannot use covariates={self.formula!r}. Mend it: {error}") from error
        if not np.isfinite(matrix.to_numpy(float)).all():
            raise DataError(f"covariates={self.formula!r} gives infinite values. Mend them.")
        return matrix
