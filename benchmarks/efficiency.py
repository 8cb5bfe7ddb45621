"""Bulk ESS per CPU-second beside peers: ``python -m benchmarks.efficiency [--slow] [CASE ...]``."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

import ideal_models as im
from benchmarks import plain, runners, samples
from benchmarks.runners import Run

type Peer = Callable[[Any], Run | None]


@dataclass
class Case:
    model: Callable[[], Any]
    figure: str
    draws: int
    peers: dict[str, tuple[Peer, int]] = field(default_factory=dict)  # with the target ratio
    slow: bool = False


def nutpie(graph: Callable[..., object], chains: int, draws: int) -> Peer:
    return lambda model: runners.nutpie(graph(model), list(model.priors), chains, draws)


def in_r(package: str, *arguments: object, script: str = "") -> Peer:
    def run(model: im.ItemResponseModel) -> Run | None:
        if runners.r_has(package):
            return runners.r_package(f"{script or package}.R", model.responses, *arguments)
        print(f"R does not find {package}, so it is left out.")
        return None

    return run


CASES = {
    "court": Case(
        lambda: im.GGUM(samples.court(), samples.paper_priors()),
        "worst parameter",
        2500,
        {
            "nutpie": (nutpie(plain.ggum, 4, 1000), 10),
            "bggum": (in_r("bggum", 6, 1000, 12000, 4), 200),
        },
    ),
    "senate": Case(
        lambda: im.GGUM(samples.senate_200(), samples.paper_priors()),
        "worst parameter",
        2500,
        {"nutpie": (nutpie(plain.ggum, 1, 600), 50)},
    ),
    "house": Case(
        lambda: im.GGUM(samples.house(), samples.paper_priors(8)),
        "median theta",
        500,
        {"bggum": (in_r("bggum", 1, 300, 700, 8), 2000)},
        slow=True,
    ),
    "house-cjr": Case(
        lambda: im.CJR(samples.house(), samples.cjr_priors()),
        "median theta",
        500,
        {"MCMCpack": (in_r("MCMCpack", 500, 1500), 50), "pscl": (in_r("pscl", 500, 1000), 50)},
    ),
    "immigration-grm": Case(
        lambda: im.GradedResponse(samples.immigration()),
        "worst parameter",
        1000,
        {"nutpie": (nutpie(plain.graded, 1, 600), 10)},
    ),
    "rehnquist": Case(
        samples.rehnquist_model,
        "worst parameter",
        1000,
        {"MCMCpack": (in_r("MCMCpack", 2000, 24000, script="dynamic"), 20)},
        slow=True,
    ),
    "cfa": Case(
        lambda: im.PersonInterceptCFA(samples.likert(0), samples.LIKERT_FACTORS),
        "worst parameter",
        1000,
        {"nutpie": (nutpie(plain.cfa, 1, 400), 100)},
    ),
    "cfa-ordinal": Case(
        lambda: im.PersonInterceptCFA(
            samples.likert(0, 1000), samples.LIKERT_FACTORS, ordinal=True
        ),
        "worst parameter",
        1000,
        {"nutpie": (nutpie(plain.cfa, 1, 200), 20)},
        slow=True,
    ),
}


def compare(name: str, case: Case, with_peers: bool) -> pd.DataFrame:
    model = case.model()
    runs = {"ideal_models": runners.ideal_models(model, case.draws)}
    runs |= {peer: run(model) for peer, (run, _) in case.peers.items() if with_peers}
    record = model.pymc_model
    signs = record["reflection"].get_value() if "reflection" in record.named_vars else ()
    reflected = [record.coords["parameter"][k] for k, sign in enumerate(signs) if sign < 0]
    table = pd.DataFrame({n: run.figures(reflected) for n, run in runs.items() if run}).T
    ess = table.pop(case.figure)
    table = table[["warm-up s", "sampling s", "max R-hat"]].assign(ESS=ess)
    rates = ess / table["sampling s"], ess / (table["sampling s"] + table["warm-up s"])
    for label, rate in zip(("sampling", "with warm-up"), rates, strict=True):
        table[f"ESS/s {label}"], table[f"ratio {label}"] = rate, rate.iloc[0] / rate
    table["target"] = pd.Series({peer: target for peer, (_, target) in case.peers.items()})
    return table.rename_axis(columns=f"{name}: {case.figure}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", choices=list(CASES))
    parser.add_argument("--slow", action="store_true", help="run peers that take many minutes")
    options = parser.parse_args()
    for name in options.cases or CASES:
        table = compare(name, CASES[name], options.slow or not CASES[name].slow)
        print(table.to_string(float_format="{:.4g}".format, na_rep="-"), end="\n\n")


if __name__ == "__main__":
    main()
