import re
from pathlib import Path

import kbench

LAYERS = [
    "errors text bundled parallel compiled progress store metrics calibration",
    "kernels",
    "model",
    "solvers",
    "methods",
    "data",
    "config",
    "experiment",
    "analysis",
    "report export",
    "api cli __init__ __main__",
]


def test_imports_run_one_way():
    depth = {name: at for at, layer in enumerate(LAYERS) for name in layer.split()}
    root = Path(kbench.__file__).parent
    upward = [
        (path.name, imported)
        for path in root.rglob("*.py")
        if (own := path.relative_to(root).parts[0].removesuffix(".py")) in depth
        for imported in re.findall(r"from kbench\.(\w+)", path.read_text(encoding="utf-8"))
        if depth[imported] > depth[own]
    ]
    assert upward == []
