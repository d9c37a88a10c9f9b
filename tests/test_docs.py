"""The manual's commands and examples run as written."""

import doctest
import inspect
import re
import shlex
from dataclasses import is_dataclass
from pathlib import Path

import pytest
from scipy.spatial.distance import cdist

import kbench as package
from kbench import kernels, methods
from kbench.data import protocols
from kbench.runs.store.measures import MEASURES
from kbench.tuning import metrics

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(
        r"^```(sh|yaml|python)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M
    )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name
)
def test_examples_run(kbench, page):
    Path("trees.csv").write_bytes((ROOT / "tests/data/cases/clean.csv").read_bytes())
    for language, text in blocks(page):
        if named := re.match(r"# (\w+\.\w+)\n", text):
            Path(named[1]).write_text(text)
        elif language == "python":
            exec(text, {})
        elif language == "yaml":
            Path("example.yaml").write_text(text)
            assert "Test error" in kbench("run", "example.yaml").out
        else:
            for line in text.splitlines():
                kbench(*shlex.split(line, comments=True)[1:])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\(([\w./-]+)#?([\w-]*)\)", page.read_text(encoding="utf-8")
    ):
        assert (page.parent / target).exists()
        if anchor:
            headings = re.findall(
                r"^#+ (.*)", (page.parent / target).read_text(encoding="utf-8"), re.M
            )
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("name", package.__all__)
def test_each_public_name_has_an_example_that_runs(kbench, name):
    Path("trees.npz").write_bytes((ROOT / "tests/formats/2/svm.npz").read_bytes())
    documented = getattr(package, name)
    example = doctest.DocTestParser().get_doctest(documented.__doc__, {}, name, None, None)
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted
    assert not outcome.failed
    if not is_dataclass(documented):
        parameters = inspect.signature(documented).parameters
        assert [each for each in parameters if f"{each} :" not in documented.__doc__] == []


def test_the_contributing_pages_additions_work_with_one_registry_line_each(kbench, monkeypatch):
    page = (ROOT / "docs/contributing.md").read_text(encoding="utf-8")
    kernel, metric, protocol, method = re.findall(r"^```py\n(.*?)^```", page, re.S | re.M)
    names = vars(kernels) | vars(metrics) | vars(protocols) | vars(methods) | {"cdist": cdist}
    exec(kernel + protocol, names)
    monkeypatch.setitem(kernels.KERNELS, "cauchy", names["Cauchy"]())
    monkeypatch.setitem(protocols.PROTOCOLS, "file-order", names["FileOrder"])
    for registry in metrics.METRICS, MEASURES:  # the second is filled from the first on import
        monkeypatch.setitem(registry, "distance", eval(metric, names))
    monkeypatch.setitem(methods.REGISTRY, *eval(f"{{{method}}}", names).popitem())
    Path("cauchy.py").write_text(blocks(ROOT / "docs/first-paper.md")[0][1])
    monkeypatch.setattr(methods, "__path__", [*methods.__path__, str(Path.cwd())])

    entries = ["cauchy-ridge", {"method": "svm", "params": {"kernel": "cauchy"}}]
    config = {"datasets": ["vowel"], "methods": entries, "tuning": {"metric": "distance"}}
    kbench.run(config | {"evaluation": {"protocol": "file-order", "folds": 2}})
    for result in kbench.results():
        assert result["protocol"] == "file-order"
        assert 0 < result["error"] < min(0.6, result["distance"])


def test_every_path_on_the_architecture_page_exists():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    paths = re.findall(r"`(\w+/[\w/.]*)`", page.replace("`kbench/`", ""))
    assert [path for path in paths if not (ROOT / "kbench" / path).exists()] == []
    packages = {f"{path.parent.name}/" for path in ROOT.glob("kbench/*/__init__.py")}
    assert packages <= set(paths)
