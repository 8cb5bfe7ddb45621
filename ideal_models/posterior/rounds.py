"""Sample in rounds, with more sweeps per kept draw each time, until the chains agree."""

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
        for name, least in {
            "draws": 4,
            "tune": 0,
            "chains": 1,
            "cores": 1,
            "max_sweeps": 1,
        }.items():
            checked_count(name, getattr(self, name), least)


def sample_until_converged(
    model: pm.Model,
    step: ParallelTempering,
    settings: Settings,
    anchor: Anchor | None,
    sizes: np.ndarray,
) -> xr.DataTree:
    """Oriented draws, with their R-hat and ESS as the group `convergence`.

    `sizes` are the items' numbers of categories.
    """
    rng = np.random.default_rng(settings.random_seed)
    step.sweeps = min(_FIRST_SWEEPS, settings.max_sweeps)
    leniency = max(_ENOUGH_DRAWS / (settings.chains * settings.draws), 1)

    def sample(draws: int, tune: int, starts: Any = None) -> xr.DataTree:
        return pm.sample(
            draws,
            tune=tune,
            chains=settings.chains,
            cores=settings.cores,
            step=step,
            model=model,
            initvals=starts,
            random_seed=rng,
            progressbar=settings.progressbar,
            quiet=not settings.progressbar,
            var_names=[v.name for v in model.unobserved_RVs],
            compute_convergence_checks=False,
            mp_ctx=settings.mp_ctx,
        )

    def complete(idata: xr.DataTree, draws: int) -> bool:
        """False after Ctrl-C."""
        return idata["posterior"]["theta"].shape[:2] == (settings.chains, draws)

    latest = sample(settings.draws, settings.tune)
    idata, restarted = orient(latest, anchor), 0
    while True:
        table = convergence_table(idata["posterior"].to_dataset(), sizes)
        lacking = shortfall(table) / leniency
        if (
            lacking <= 1
            or step.sweeps >= settings.max_sweeps
            or not complete(idata, settings.draws)
        ):
            break
        sources = step.resume(idata)
        moved = sum(source != k for k, source in enumerate(sources))
        last, growth = step.sweeps, min(max(1.2 * lacking, 1.5), 3)
        step.sweeps = min(math.ceil(last * growth), settings.max_sweeps)
        kept = 0 if moved or lacking > _HOPELESS else settings.draws * last // step.sweeps
        _log.info("The chains do not agree yet. Going on with %d sweeps per draw.", step.sweeps)
        ends = latest["posterior"].isel(draw=-1)
        starts = [{rv.name: ends[rv.name].values[k] for rv in model.free_RVs} for k in sources]
        latest = sample(settings.draws - kept, _RETUNE, starts)
        if not complete(latest, settings.draws - kept):
            break
        idata, restarted = orient(_join(idata, kept, latest), anchor), restarted + moved
    idata.attrs["restarted_chains"] = restarted
    idata["convergence"] = table
    return idata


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
