"""Time and memory of each public call for each model: ``python -m benchmarks.calls [CASE ...]``.

Every case has default settings, and is read from a CSV file by a new interpreter.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import ideal_models as im
from benchmarks import samples
from benchmarks.samples import simulated

_OVER_TIME = {"transposed": True, "item": "item", "info": ["period"]}


class Case(NamedTuple):
    model: str
    data: Callable[[], im.Responses]
    options: dict[str, Any] = {}
    method: str = "mcmc"


def _cfa(persons: int, factors: int, length: int, observed: float, **options: Any) -> Case:
    listed = {f"f{f}": [f"f{f}_{k}" for k in range(length)] for f in range(factors)}
    data = partial(samples.scales, persons, listed, observed)
    return Case("cfa", data, {"factors": listed} | options)


_SENATE = partial(samples.senate, 118)
_WIDE = 1000, 100, 5  # persons, items, categories
_SPARSE = 3000, 1000, 2, 0.03  # and the share observed

SMALL = {
    "ggum-court": Case("ggum", samples.court),
    "cjr-small": Case("cjr", partial(simulated, im.CJR, 50, 80)),
    "2pl-small": Case("2pl", partial(simulated, im.TwoPL, 300, 15)),
    "grm-small": Case("grm", partial(simulated, im.GradedResponse, 300, 8, 5)),
    "gpcm-small": Case("gpcm", partial(simulated, im.PartialCredit, 300, 8, 5)),
    "mq-small": Case("martin-quinn", partial(samples.drifting, 12, 4, 40), {"time": "period"}),
    "cfa-small": _cfa(500, 2, 6, 1),
    "ordinal-small": _cfa(500, 2, 6, 1, ordinal=True),
    "mml-small": Case("ggum", partial(simulated, im.GGUM, 500, 12, 4), method="mml"),
}
LARGE = {
    "ggum-senate": Case("ggum", _SENATE),
    "ggum-wide": Case("ggum", partial(simulated, im.GGUM, *_WIDE)),
    "cjr-senate": Case("cjr", _SENATE),
    "2pl-sparse": Case("2pl", partial(simulated, im.TwoPL, *_SPARSE)),
    "grm-wide": Case("grm", partial(simulated, im.GradedResponse, *_WIDE)),
    "gpcm-wide": Case("gpcm", partial(simulated, im.PartialCredit, *_WIDE)),
    "mq-large": Case("martin-quinn", partial(samples.drifting, 60, 8, 100), {"time": "period"}),
    "cfa-wide": _cfa(2000, 5, 8, 0.98),
    "ordinal-wide": _cfa(2000, 5, 8, 0.98, ordinal=True),
    "mml-wide": Case("ggum", partial(simulated, im.GGUM, *_WIDE), method="mml"),
}
CASES = SMALL | LARGE


def measure(case: Case, cold: bool, folder: Path) -> pd.DataFrame:
    """Figures x calls. If `cold`, the first of two visits starts with empty caches."""
    data, reading = case.data(), {"person": "person"}
    table = data.to_frame()
    if "time" in case.options:
        table, reading = table.T.join(data.item_info.period), _OVER_TIME
    table.to_csv(folder / "answers.csv", float_format="%g")

    def run(*command: str) -> str:
        caches = {"NUMBA_CACHE_DIR": str(folder), "PYTENSOR_FLAGS": f"base_compiledir={folder}"}
        env = os.environ | {"PYTHONPATH": os.getcwd()} | (caches if cold else {})
        command = sys.executable, "-m", *command
        return subprocess.check_output(command, cwd=folder, env=env, text=True)

    def visit() -> dict[str, dict[str, float]]:
        arguments = [case.model, reading, case.options, case.method]
        return json.loads(run("benchmarks.visit", json.dumps(arguments)))

    first, rows = visit() if cold else {}, visit()
    if first:
        extra = sum(first[call]["seconds"] - rows[call]["seconds"] for call in rows)
        rows |= {"cold fit": first["fit"], "all compiling": {"seconds": extra}}
    if case.method == "mcmc":
        start, flags = time.perf_counter(), _flags({"model": case.model} | reading | case.options)
        run("ideal_models.cli", "fit", "answers.csv", "--out=results", "--seed=1", *flags)
        rows["command"] = {"seconds": time.perf_counter() - start}
    return pd.DataFrame(rows)


def _flags(options: dict[str, Any]) -> list[str]:
    factors = options.pop("factors", {})
    texts = {name: ",".join(v) if isinstance(v, list) else v for name, v in options.items()}
    flags = [f"--{name}" if text is True else f"--{name}={text}" for name, text in texts.items()]
    return flags + [f"--factor={name}={','.join(items)}" for name, items in factors.items()]


def summary(results: dict[str, pd.DataFrame]) -> list[pd.DataFrame]:
    """With a column for each case: each call's seconds, its peak GB, and more about the fit."""
    table = pd.concat({case: figures.stack() for case, figures in results.items()}, axis=1)
    table = table.dropna(how="all")
    about = table.xs("fit", level=1).drop(["seconds", "GB"]).rename_axis("fit")
    return [*(table.loc[figure].rename_axis(figure) for figure in ("seconds", "GB")), about]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", choices=list(CASES))
    chosen = parser.parse_args().cases or CASES
    for group in (SMALL, LARGE):
        results = {}
        for name in (name for name in group if name in chosen):
            print(name, file=sys.stderr)
            with tempfile.TemporaryDirectory() as folder:
                results[name] = measure(group[name], group is SMALL, Path(folder))
        for table in summary(results) if results else ():
            print(table.to_string(float_format="{:.2f}".format, na_rep="-"), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
