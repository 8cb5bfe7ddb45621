"""The Python examples of each page run, in order, as one program."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [
    p
    for p in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if EXAMPLE.search(p.read_text())
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.filterwarnings("ignore::ideal_models.ConvergenceWarning", "ignore:.*Pareto k")
def test_examples_run(page):
    namespace = {"__name__": "example"}
    exec(compile("\n".join(EXAMPLE.findall(page.read_text())), str(page), "exec"), namespace)
    assert "im" in namespace
