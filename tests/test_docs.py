"""The manual's commands and examples run as written."""

import doctest
import inspect
import re
import shlex
from dataclasses import is_dataclass
from pathlib import Path

import pytest

import kbench as package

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
    if name != "MethodContract" and not is_dataclass(documented):
        parameters = inspect.signature(documented).parameters
        assert [each for each in parameters if f"{each} :" not in documented.__doc__] == []
