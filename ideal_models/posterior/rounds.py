"""Sample in rounds, with more sweeps per kept draw each time, until the chains agree."""

import contextlib
import logging
import math
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import xarray as xr

from ideal_models.posterior.diagnosis import convergence_table, shortfall
from ideal_models.posterior.orientation import Anchor, orient
from ideal_models.sampling import ParallelTempering
from ideal_models.sampling.step import checked_count

_log = logging.getLogger("ideal_models")

MAX_SWEEPS = 128
_FIRST_SWEEPS = 2
_RETUNE = 100
_ENOUGH_DRAWS = 2000  # with fewer the standards cannot be met, and are relaxed in proportion
_HOPELESS = 6  # a shortfall at which earlier draws would hold the next round back


@dataclass
class Settings:
    """The arguments of `fit`, checked before any work is done."""

    draws: int
    tune: int
    chains: int
    cores: int | None
    random_seed: Any
    progressbar: bool
    max_sweeps: int
    mp_ctx: Any

    def __post_init__(self) -> None:
        if self.cores is None:
            self.cores = getattr(os, "process_cpu_count", os.cpu_count)() or 1
        least = {"draws": 4, "tune": 0, "chains": 1, "cores": 1, "max_sweeps": 1}
        for name in least:
            checked_count(name, getattr(self, name), least[name])


def sample_until_converged(
    model: pm.Model,
    step: ParallelTempering,
    settings: Settings,
    anchor: Anchor | None,
    sizes: np.ndarray,
) -> xr.DataTree:
    """Oriented draws, with their R-hat and ESS as the group `convergence`.

    `sizes` are the items' numbers of categories. Ctrl-C keeps the last complete round.
    """
    rng = np.random.default_rng(settings.random_seed)
    leniency = max(_ENOUGH_DRAWS / (settings.chains * settings.draws), 1)

    def finished(draws: xr.DataTree, restarted: int) -> xr.DataTree:
        idata = orient(draws, anchor)
        idata.attrs["restarted_chains"] = restarted
        idata["convergence"] = convergence_table(idata["posterior"].to_dataset(), sizes)
        return idata

    step.sweeps = min(_FIRST_SWEEPS, settings.max_sweeps)
    latest = _sample(model, step, settings, rng, settings.draws, None)
    idata = finished(latest, 0)
    with contextlib.suppress(KeyboardInterrupt):
        _stop_if_cut_short(latest, settings.chains, settings.draws)
        while step.sweeps < settings.max_sweeps:
            if (lacking := shortfall(idata["convergence"].to_dataset()) / leniency) <= 1:
                break
            sources = step.resume(idata)
            moved = sum(source != k for k, source in enumerate(sources))
            last, growth = step.sweeps, min(max(1.2 * lacking, 1.5), 3)
            step.sweeps = min(math.ceil(last * growth), settings.max_sweeps)
            kept = 0 if moved or lacking > _HOPELESS else settings.draws * last // step.sweeps
            level = logging.WARNING if settings.progressbar else logging.INFO
            _log.log(level, "Not converged yet. Going on with %d sweeps per draw.", step.sweeps)
            ends = latest["posterior"].isel(draw=-1)
            starts = [{rv.name: ends[rv.name].values[k] for rv in model.free_RVs} for k in sources]
            latest = _sample(model, step, settings, rng, settings.draws - kept, starts)
            _stop_if_cut_short(latest, settings.chains, settings.draws - kept)
            idata = finished(_join(idata, kept, latest), idata.attrs["restarted_chains"] + moved)
    if model.deterministics:  # only now, so that they follow the orientation
        posterior = idata["posterior"].to_dataset()
        computed = pm.compute_deterministics(posterior, model=model, progressbar=False)
        idata["posterior"] = posterior.assign(computed.data_vars)
    return idata


def _sample(
    model: pm.Model,
    step: ParallelTempering,
    settings: Settings,
    rng: np.random.Generator,
    draws: int,
    starts: list[dict[str, np.ndarray]] | None,
) -> xr.DataTree:
    try:
        return pm.sample(
            draws,
            tune=_RETUNE if starts else settings.tune,
            chains=settings.chains,
            cores=settings.cores,
            step=step,
            model=model,
            initvals=starts,
            random_seed=rng,
            progressbar=settings.progressbar,
            quiet=not settings.progressbar,
            var_names=[v.name for v in model.free_RVs],
            compute_convergence_checks=False,
            mp_ctx=settings.mp_ctx,
        )
    except ValueError as error:
        if "Not enough samples" in str(error):  # how PyMC reports Ctrl-C during warm-up
            raise KeyboardInterrupt from None
        raise


def _stop_if_cut_short(idata: xr.DataTree, chains: int, draws: int) -> None:
    """PyMC answers Ctrl-C by returning fewer draws."""
    if idata["posterior"]["theta"].shape[:2] != (chains, draws):
        raise KeyboardInterrupt


def _join(earlier: xr.DataTree, kept: int, later: xr.DataTree) -> xr.DataTree:
    """`later`, after `kept` evenly spaced draws of `earlier`."""
    joined = later.copy()
    chosen = np.linspace(0, earlier["posterior"].sizes["draw"] - 1, kept).round().astype(int)
    for group in ("posterior", "sample_stats"):
        parts = [earlier[group].to_dataset().isel(draw=chosen), later[group].to_dataset()]
        draws = xr.concat(parts, "draw")
        draws.attrs["sampling_time"] = sum(part.attrs["sampling_time"] for part in parts)
        joined[group] = draws.assign_coords(draw=np.arange(draws.sizes["draw"]))
    return joined
