"""Figures of persons' scores."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ideal_models.plots import style
from ideal_models.plots.labels import name_ends, name_points, positions
from ideal_models.plots.style import GREY, Ax, axes, legend

_NAMED = 60  # up to so many persons have a tick each
_PATHS = 12


def _scores(fit: Any, scale: Any, **options: Any) -> pd.DataFrame:
    return fit.scores(*[scale] * (scale is not None), **options)


def plot_scores(
    fit: Any,
    scale: Any = None,
    *,
    by: str | None = None,
    label: Any = None,
    period: Any = None,
    prob: float = 0.95,
    ax: "Ax | None" = None,
) -> Ax:
    """Each person's score and interval, in order.

    Parameters
    ----------
    fit : Fit or MMLFit
    scale : int or str, optional
        The dimension or factor; by default the first.
    by : str, optional
        The person variable that sets the colours; by default `party`.
    label : list, optional
        Persons to name, where they are too many to name all.
    period : optional
        Of a fit over time; by default the last.
    prob : float
        The probability of the intervals.
    ax : Axes, optional
    """
    table, xlabel = _scores(fit, scale, prob=prob), scale if isinstance(scale, str) else "Position"
    if table.index.nlevels > 1:
        periods = table.index.unique("period").sort_values()
        period = periods[-1 if period is None else positions([period], periods, "period")[0]]
        table, xlabel = table.xs(period, level="period"), f"Position in {period}"
    table, few = table.sort_values("mean"), len(table) <= _NAMED
    y, height = np.arange(1, len(table) + 1), max(1 + 0.19 * len(table), 3) if few else 5
    ax = axes(
        ax,
        height=height,
        xlabel=f"{xlabel}, with {prob:.0%} interval",
        ylabel="" if few else "Rank",
    )
    for name, rows, colour, marker in style.groups(table, by):
        sizes = {} if few else {"width": min(150 / len(table), 1), "markersize": 1.5}
        style.intervals(ax, y[rows], table[rows], colour, marker=marker, label=name, **sizes)
    legend(ax, (by or "party").capitalize())
    if few:
        ax.set_ylim(0.3, len(table) + 0.7)
        ax.set_yticks(y, map(str, table.index), fontsize="small")
    elif label is not None:
        named, ends = positions(label, table.index), table[["lower", "mean", "upper"]].to_numpy()
        name_points(
            ax, table.index[named], ends[named, 1], y[named], np.c_[ends.ravel(), y.repeat(3)]
        )
    if (shown := ax.get_legend()) and not few:
        for handle in shown.get_lines():
            handle.set_markersize(5)
    return ax


def plot_comparison(
    fits: Mapping[str, Any],
    scale: Any = None,
    *,
    by: str | None = None,
    label: Any = 5,
    ax: "Ax | None" = None,
) -> Ax:
    """One model's scores against another's, with the largest disagreements named.

    Parameters
    ----------
    fits : dict
        Two fits by name, for the horizontal and the vertical axis. Persons are matched by label.
    scale, by
        As in `plot_scores`.
    label : int or list
        How many of those whose ranks differ most to name, or which persons.
    ax : Axes, optional
    """
    if not isinstance(fits, Mapping) or len(fits) != 2:
        raise ValueError("Pass two fits by name, as in {'CJR': cjr, 'GGUM': ggum}.")
    first, second = (_scores(fit, scale) for fit in fits.values())
    first, second = first.align(second, join="inner", axis=0)
    if len(first) < 2:
        raise ValueError("The fits share no persons. Fit both models to data with the same labels.")
    x, y = first["mean"].to_numpy(), second["mean"].to_numpy()
    xlabel, ylabel = (f"Score by {name}" for name in fits)
    r = np.corrcoef(x, y)[0, 1]
    ax = axes(ax, 6, 5, xlabel=xlabel, ylabel=ylabel, title=f"Correlation {r:.3f}")
    size, alpha = np.clip(6000 / len(x), 4, 30), np.clip(400 / len(x), 0.25, 0.75)
    for name, rows, colour, marker in style.groups(first, by):
        ax.scatter(
            x[rows], y[rows], size, colour, marker=marker, alpha=alpha, linewidth=0, label=name
        )
    ax.margins(0.1)
    legend(ax, (by or "party").capitalize())
    ranks = pd.DataFrame(np.c_[x, y * np.sign(r)]).rank().to_numpy().T
    gaps = abs(ranks[0] - ranks[1]) + abs(x / x.std() - y * np.sign(r) / y.std())
    named = np.argsort(-gaps)[:label] if isinstance(label, int) else positions(label, first.index)
    names = [" ".join(map(str, n)) if isinstance(n, tuple) else n for n in first.index[named]]
    name_points(ax, names, x[named], y[named], np.c_[x, y])
    return ax


def plot_paths(
    fit: Any, persons: Any = None, *, dimension: int = 1, prob: float = 0.95, ax: "Ax | None" = None
) -> Ax:
    """Persons' positions over time, with bands for those who are named and the rest in grey.

    Parameters
    ----------
    fit : Fit
        Of a model with `time`.
    persons : list, optional
        Whom to name. By default everyone if they are few, or else those who moved most.
    dimension : int
    prob : float
        The probability of the bands.
    ax : Axes, optional
    """
    if (table := fit.scores(dimension, prob=prob)).index.nlevels < 2:
        raise ValueError("This fit has no paths. Make its model with time=.")
    paths = {name: rows.droplevel(0) for name, rows in table.groupby(level=0, sort=False)}
    names = pd.Index(paths)
    travel = np.array([np.ptp(path["mean"]) for path in paths.values()])
    most = np.argsort(-travel)[: _PATHS if len(names) <= _PATHS else 6]
    named = names[most if persons is None else positions(persons, names)]
    named = sorted(named, key=lambda name: paths[name]["mean"].mean())
    ax = axes(ax, 7, 4.5, xlabel="Period", ylabel=f"Position, with {prob:.0%} interval")
    periods = table.index.unique("period")
    if periods.dtype.kind in "iuf":
        ax.locator_params(axis="x", integer=bool((periods % 1 == 0).all()))
    for path in (path for name, path in paths.items() if name not in named):
        ax.plot(
            path["mean"], ".-" if len(path) == 1 else "-", color=GREY, linewidth=0.6, alpha=0.45
        )
    for k, name in enumerate(named):
        path, colour = paths[name], style.COLOURS[k % len(style.COLOURS)]
        ax.fill_between(
            path.index, path["lower"], path["upper"], color=colour, alpha=0.14, linewidth=0
        )
        ax.plot(path["mean"], color=colour, marker="o", markersize=3, markevery=[-1])
    lines = ax.lines[len(ax.lines) - len(named) :]
    ends = np.array([np.asarray(line.get_xydata())[-1] for line in lines])
    name_ends(ax, named, ends, [str(line.get_color()) for line in lines])
    return ax
