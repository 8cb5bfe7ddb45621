"""Posterior summaries as labelled tables."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ideal_models.posterior.draws import Model


def summarise(draws: np.ndarray, prob: float) -> dict[str, np.ndarray]:
    """Mean, sd and equal-tailed interval of each column."""
    lower, upper = np.quantile(np.ascontiguousarray(draws.T), _tails(prob), axis=1)
    return {
        "mean": draws.mean(axis=0),
        "sd": draws.std(axis=0, ddof=1),
        "lower": lower,
        "upper": upper,
    }


def _tails(prob: float) -> list[float]:
    if not 0 < prob < 1:
        raise ValueError(f"prob={prob} must be between 0 and 1: write 0.95 for a 95% interval.")
    return [(1 - prob) / 2, (1 + prob) / 2]


def score_table(theta: np.ndarray, persons: pd.Index, prob: float) -> pd.DataFrame:
    """From draws x persons. Rank 1 is the lowest."""
    table = pd.DataFrame(summarise(theta, prob), persons)
    ranks = np.empty(theta.shape, np.int32)
    np.put_along_axis(ranks, theta.argsort(axis=1), np.arange(1, len(persons) + 1), axis=1)
    table["rank"] = table["mean"].rank(method="first").astype(int)
    table["rank_lower"], table["rank_upper"] = np.quantile(
        ranks.T.copy(), _tails(prob), axis=1, method="inverted_cdf"
    )
    return table


def item_table(model: Model, draws: Mapping[str, np.ndarray], prob: float) -> pd.DataFrame:
    """From arrays of draws x items, or draws x items x thresholds, numbered from 1."""
    means: dict[str, np.ndarray] = {}
    spreads: dict[str, np.ndarray] = {}
    for name, values in draws.items():
        mask = model.meaningful(name)
        for k, column in enumerate(np.atleast_3d(values).transpose(2, 0, 1)):
            label = f"{name}{k + 1}" if values.ndim == 3 else name
            exists = True if mask is None else mask[:, k]
            summary = {s: np.where(exists, v, np.nan) for s, v in summarise(column, prob).items()}
            means[label] = summary.pop("mean")
            spreads |= {f"{label}_{statistic}": v for statistic, v in summary.items()}
    return pd.DataFrame(means | spreads, model.responses.items)


def with_info(table: pd.DataFrame, info: pd.DataFrame) -> pd.DataFrame:
    return table.join(info.rename(columns={name: f"{name}_info" for name in table}))
