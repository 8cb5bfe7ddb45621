"""Posterior summaries as labelled tables."""

import numpy as np
import pandas as pd

from ideal_models.posterior.draws import Draws, Model
from ideal_models.sampling.response import ITEMS, existing


def summarise(draws: np.ndarray, prob: float) -> dict[str, np.ndarray]:
    """Mean, sd and equal-tailed interval of each column."""
    lower, upper = np.quantile(np.ascontiguousarray(draws.T), tails(prob), axis=1)
    return {
        "mean": draws.mean(axis=0),
        "sd": draws.std(axis=0, ddof=1),
        "lower": lower,
        "upper": upper,
    }


def tails(prob: float) -> list[float]:
    if not 0 < prob < 1:
        raise ValueError(f"prob={prob} must be between 0 and 1: write 0.95 for a 95% interval.")
    return [(1 - prob) / 2, (1 + prob) / 2]


def columns(draws: Draws) -> dict[str, np.ndarray]:
    """Draws x units arrays, the elements of a vector parameter numbered from 1."""
    result = {}
    for name, values in draws.items():
        if values.ndim == 2:
            result[name] = values
        else:
            result |= {f"{name}{k + 1}": values[..., k] for k in range(values.shape[-1])}
    return result


def score_table(theta: np.ndarray, persons: pd.Index, prob: float) -> pd.DataFrame:
    """From draws x persons. Rank 1 is the lowest."""
    table = pd.DataFrame(summarise(theta, prob), persons)
    ranks = np.empty(theta.shape, np.int32)
    np.put_along_axis(ranks, theta.argsort(axis=1), np.arange(1, len(persons) + 1), axis=1)
    table["rank"] = table["mean"].rank(method="first").astype(int)
    table["rank_lower"], table["rank_upper"] = np.quantile(
        ranks.T.copy(), tails(prob), axis=1, method="inverted_cdf"
    )
    return table


def item_table(model: Model, draws: Draws, prob: float) -> pd.DataFrame:
    """The item parameters and what the model derives from them."""
    own = {}
    for p in model.response.side(ITEMS):
        mask = existing(p.dim, model.cells.sizes)
        own[p.name] = draws[p.name] if mask is None else np.where(mask, draws[p.name], np.nan)
    derived = model.derived(own)
    centres, spreads = {}, {}  # type: ignore[var-annotated]
    for name, values in (own | derived).items():
        for label, column in columns({name: values}).items():
            summary = summarise(column, prob)
            centres[label] = summary.pop("mean")
            if name not in own:  # a ratio may have no mean or sd
                centres[label] = np.median(column, axis=0)
                del summary["sd"]
            spreads |= {f"{label}_{statistic}": v for statistic, v in summary.items()}
    return pd.DataFrame(centres | spreads, model.responses.items)


def with_info(table: pd.DataFrame, info: pd.DataFrame) -> pd.DataFrame:
    return table.join(info.rename(columns={name: f"{name}_info" for name in table}))
