"""Out-of-sample fit, as ArviZ's own result objects."""

import contextlib
import hashlib
import warnings
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import arviz as az
import numpy as np
import xarray as xr
from scipy.special import logsumexp

from ideal_models.posterior.convergence import mean_ess
from ideal_models.posterior.draws import Draws, Model, blocks, choice, pooled
from ideal_models.posterior.integrated import integrated_log_likelihood
from ideal_models.posterior.marginal import person_log_likelihood
from ideal_models.posterior.psis import Pointwise, psis
from ideal_models.sampling.kernels.tracing import NotElementwise
from ideal_models.sampling.likelihood import Cells, Likelihood
from ideal_models.sampling.response import ITEMS, PERSONS

_SURVEY_RATIO = 5  # persons per item from which data counts as a survey
_CHUNK_VALUES = 40_000_000  # held at once by each of two threads
_MOST_ATTACHED = 2**28  # values
_FEWEST_DRAWS = 100

# Where an answer is all but certain, its weights are all but equal, and the shape of their tail,
# which is often heavy, has no bearing on the estimate.
_HARMLESS_PEAK = 20.0


class ComparisonError(ValueError):
    """Fits cannot be cross-validated or compared as asked."""


def _unit_left_out(cells: Cells, by: str | None) -> str:
    """It depends on the data alone, so that all models of one data set agree."""
    persons, items = cells.shape
    by = by or ("person" if persons >= _SURVEY_RATIO * items else "cell")
    choice("by", by, ("cell", "person"))
    return by


def log_likelihood(model: Model, idata: xr.DataTree, by: str | None) -> xr.DataArray:
    """The whole pointwise array. Persons who gave no answer are left out, like missing cells."""
    by = _unit_left_out(model.cells, by)
    sizes, template = idata["posterior"].sizes, _labelled(model, by, None)
    shape = sizes["chain"], sizes["draw"], template.size
    if np.prod(shape, dtype=float) > _MOST_ATTACHED:
        raise ComparisonError(
            f"The log-likelihood by {by} would take {np.prod(shape) * 8 / 1e9:.1f} GB. "
            "Use fit.loo(), which works in chunks, or fit with fewer draws."
        )
    values = _matrix(model, pooled(idata), model.cells, by).astype(float).reshape(shape)
    coords = {dim: idata["posterior"][dim] for dim in ("chain", "draw")} | dict(template.coords)
    return xr.DataArray(values, coords, ("chain", "draw", by))


def _matrix(model: Model, draws: Draws, cells: Cells, by: str) -> np.ndarray:
    if by == "person":
        return person_log_likelihood(model, draws, cells)
    return Likelihood(model.response, cells).by_draw(*blocks(model.response, draws))


def _pointwise(model: Model, draws: Draws, cells: Cells, by: str, efficiency: float) -> Pointwise:
    """PSIS on a few persons' or items' observations at a time."""
    count = len(draws["theta"])
    if by == "person":
        chunks = np.unique(cells.person, return_inverse=True)[1] * count // _CHUNK_VALUES
        matrices = (_matrix(model, draws, cells.where(chunks == c), by) for c in np.unique(chunks))
        return Pointwise(*np.hstack([psis(matrix, efficiency) for matrix in matrices]))
    side = PERSONS if cells.shape[PERSONS] > 4 * cells.shape[ITEMS] else ITEMS
    both, unit = blocks(model.response, draws), cells.units(side)
    chunk_of = (np.bincount(unit).cumsum() * count // _CHUNK_VALUES)[unit]
    result = np.empty((len(Pointwise._fields), len(unit)))

    def fill(chunk: int) -> None:
        units, parts = np.unique(unit[chunk_of == chunk]), list(both)
        parts[side] = both[side].take(units, axis=-1)
        matrix = Likelihood(model.response, cells.take(side, units)).by_draw(*parts)
        result[:, chunk_of == chunk] = psis(matrix, efficiency)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(fill, np.unique(chunk_of)))
    return Pointwise(*result)


def loo(model: Model, idata: xr.DataTree, by: str | None, remedy: bool) -> az.ELPDDataLOO:
    by = _unit_left_out(model.cells, by)
    draws, posterior = pooled(idata), idata["posterior"].to_dataset()
    if (count := len(draws["theta"])) < _FEWEST_DRAWS:
        raise ComparisonError(f"LOO needs {_FEWEST_DRAWS} draws, not {count}. Fit with more.")
    ess = [mean_ess(v.values.reshape(*v.shape[:2], -1)) for v in posterior.values()]
    efficiency = np.nanmean(np.concatenate(ess)) / count if posterior.sizes["chain"] > 1 else 1.0
    pointwise = _pointwise(model, draws, model.cells, by, efficiency)
    elpd, lppd, k, _ = pointwise
    good_k = min(1 - 1 / np.log10(count), 0.7)
    if remedy:
        k = _material_k(pointwise, good_k)
    if remedy and by == "cell":
        with contextlib.suppress(NotElementwise):  # units are not independent; the warning helps
            _integrate_doubtful(model, pooled(idata, 1000), elpd, k, good_k)
    if doubtful := int((k > good_k).sum()):
        warnings.warn(
            f"{doubtful} of {len(k)} {by}s have Pareto k above {good_k:.2f}, and together an elpd "
            f"of {elpd[k > good_k].sum():.1f}. If that could decide a comparison, use fit.kfold().",
            stacklevel=3,
        )
    return az.ELPDDataLOO(
        **_totals(model, by, elpd, lppd, count),
        warning=bool(doubtful),
        good_k=good_k,
        pareto_k=_labelled(model, by, k),
    )


def _material_k(pointwise: Pointwise, good_k: float) -> np.ndarray:
    harmless = (pointwise.pareto_k > good_k) & (pointwise.peak < _HARMLESS_PEAK)
    return np.where(harmless, np.nan, pointwise.pareto_k)


def _integrate_doubtful(
    model: Model, draws: Draws, elpd: np.ndarray, k: np.ndarray, good_k: float
) -> None:
    """Mend `elpd` and `k` in place, integrating out the side whose parameters have least data."""
    side = max((PERSONS, ITEMS), key=lambda s: model.cells.shape[s] * model.response.width(s))
    if (chosen := np.flatnonzero(k > good_k)).size:
        mended = psis(integrated_log_likelihood(model, draws, chosen, side), 1.0)
        elpd[chosen], k[chosen] = mended.elpd, _material_k(mended, good_k)


def kfold(
    model: Model, idata: xr.DataTree, folds: int, by: str | None, options: dict[str, Any]
) -> az.ELPDDataLOOKFold:
    cells, draws, by = model.cells, pooled(idata, 2000), _unit_left_out(model.cells, by)
    _, observation = np.unique(
        cells.person if by == "person" else np.arange(len(cells.item)), return_inverse=True
    )
    count = observation.max() + 1
    if not isinstance(folds, int | np.integer) or not 2 <= folds <= count:
        raise ComparisonError(f"k={folds!r} is not valid. Use from 2 to {count} folds.")
    if model.altered:
        raise ComparisonError(
            "Terms added to pymc_model would be lost in the refits. State them as priors."
        )
    # Dealt out item by item, by a fixed seed: every model of this data gets the same folds.
    keys = np.random.default_rng(0).random(count) + (cells.item if by == "cell" else 0)
    fold_of, elpd = keys.argsort().argsort() % folds, np.empty(count)
    fixed = model.variation(priors={name: prior.replace() for name, prior in model.priors.items()})
    for fold in range(folds):
        held, codes = cells.where(fold_of[observation] == fold), model.responses.codes.copy()
        codes[held.person, held.item] = -1
        refit = fixed.variation(codes).fit(**options)
        elpd[fold_of == fold] = _lppd(model, pooled(refit.idata, 2000), held, by)
    totals = _totals(model, by, elpd, _lppd(model, draws, cells, by), len(draws["theta"]))
    return az.ELPDDataLOOKFold(**totals, warning=False, good_k=None, n_folds=folds)


def _lppd(model: Model, draws: Draws, cells: Cells, by: str) -> np.ndarray:
    if by == "person":
        return logsumexp(_matrix(model, draws, cells, by), axis=0) - np.log(len(draws["theta"]))
    likelihood = Likelihood(model.response, cells)
    return np.log(likelihood.mean_probability(zip(*blocks(model.response, draws), strict=True)))


def _totals(
    model: Model, by: str, elpd: np.ndarray, lppd: np.ndarray, draws: int
) -> dict[str, Any]:
    return {
        "elpd": float(elpd.sum()),
        "se": float(np.sqrt(len(elpd) * elpd.var(ddof=1))),
        "p": float((lppd - elpd).sum()),
        "n_samples": draws,
        "n_data_points": len(elpd),
        "scale": "log",
        "elpd_i": _labelled(model, by, elpd).assign_attrs(data=_fingerprint(model)),
    }


def _labelled(model: Model, by: str, values: np.ndarray | None) -> xr.DataArray:
    cells = model.cells
    labels = np.arange(len(cells.item))
    if by == "person":
        labels = model.responses.persons[np.unique(cells.person)].to_numpy()
    return xr.DataArray(np.zeros(len(labels)) if values is None else values, {by: labels}, by)


def _fingerprint(model: Model) -> str:
    codes = np.ascontiguousarray(model.responses.codes)
    return f"{codes.shape} {hashlib.sha256(codes.data).hexdigest()[:16]}"
