"""How a fit's cost grows with its data: ``python -m benchmarks.scaling [CASE ...]``.

Each is one chain of fixed length, in a new process, so that the work per cell is the same.
"""

import argparse
import time
import warnings

import pandas as pd

import ideal_models as im
from benchmarks import runners, samples
from benchmarks.visit import peak_megabytes

CASES = {  # persons, items, categories, the share observed, draws
    "house": (438, 846, 2, 0.95, 200),
    "house, 4x the draws": (438, 846, 2, 0.95, 800),
    "house x 10": (1385, 2675, 2, 0.95, 200),
    "survey": (5000, 20, 5, 1, 200),
    "survey x 10": (50_000, 20, 5, 1, 200),
    "sparse": (2000, 1000, 2, 0.05, 200),
    "sparse x 10": (6325, 3162, 2, 0.05, 200),
}


def measure(persons: int, items: int, size: int, observed: float, draws: int) -> dict[str, float]:
    priors = dict(im.GGUM.default_priors)
    data = samples.simulated(im.GGUM, persons, items, size, observed)
    with warnings.catch_warnings(action="ignore", category=im.ConvergenceWarning):
        options = {"chains": 1, "max_sweeps": 1, "progressbar": False}
        im.GGUM(data.drop(persons=data.persons[200:]), priors).fit(4, tune=0, **options)  # compile
        start = time.perf_counter()
        im.GGUM(data, priors).fit(draws, tune=100, **options)
    seconds, cells = time.perf_counter() - start, data.observed.sum()
    row = {"cells": cells, "seconds": seconds, "per million cells": seconds / cells * 1e6}
    return row | {"peak MB": peak_megabytes()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", choices=list(CASES))
    cases = parser.parse_args().cases or CASES
    rows = {case: runners.in_new_process(measure, *CASES[case]) for case in cases}
    print(pd.DataFrame(rows).T.round(1).to_string())


if __name__ == "__main__":
    main()
