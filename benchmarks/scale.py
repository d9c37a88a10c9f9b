"""A million rows, and a large messy file with no config."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from benchmarks.common import kbench, row, timed, watch
from benchmarks.features import generate
from kbench.runs.config.schema import DatasetSpec
from kbench.runs.loading import load

FIT_IVM = """
import sys, time, numpy as np, kbench
X, y, n = np.load("X.npy"), np.load("y.npy"), int(sys.argv[1])
model = kbench.ImportVectorMachine(10, max_vectors=300, tol=0)
model.fit(X[:5000], y[:5000])
start = time.perf_counter()
model.fit(X[:n], y[:n])
seconds = time.perf_counter() - start
print(f"fit {seconds:.1f} s, error {1 - model.score(X[-50_000:], y[-50_000:]):.2%}")
"""


FIT_CLUSTERS = """
import sys, time, numpy as np, kbench
centres, rng = np.random.default_rng(0).normal(size=(600, 8)), np.random.default_rng(1)
which = rng.integers(600, size=130_000)
X, y = centres[which] + 0.3 * rng.normal(size=(len(which), 8)), which % 2
model = eval(sys.argv[1], {name: getattr(kbench, name) for name in kbench.__all__})
model.fit(X[:2000], y[:2000])
start = time.perf_counter()
model.fit(X[:100_000], y[:100_000])
seconds = time.perf_counter() - start
print(f"fit {seconds:.0f} s, error {1 - model.score(X[100_000:], y[100_000:]):.2%}")
"""


FIT_ARD = """
import sys, kbench
from sklearn.datasets import make_classification
rows, columns = map(int, sys.argv[1:])
kbench.ARDClassifier().fit(*make_classification(rows, columns, n_informative=10, random_state=0))
"""


def ard() -> None:
    row("work", "seconds", "peak GB", "outcome", header=True)
    with TemporaryDirectory() as folder:
        for shape in (2000, 5000), (1_000_000, 20):
            work = "ard on {:,} rows of {:,} columns".format(*shape)
            watch(work, "-c", FIT_ARD, *map(str, shape), folder=folder)


def clusters() -> None:
    """100,000 rows in 600 small clusters, which need a narrow kernel."""
    row("work", "seconds", "peak GB", "outcome", header=True)
    with TemporaryDirectory() as folder:
        for model in [
            "SupportVectorMachine(C=4, gamma=0.5)",
            "KernelLogisticRegression(C=16, gamma=0.5)",
            "LeastSquaresSVM(C=3, gamma=0.5)",
            "HyperdiskClassifier(bound='1*margin', gamma=0.5)",
        ]:
            watch(model, "-c", FIT_CLUSTERS, model, folder=folder)


def geometry() -> None:
    """A learnt geometry and one untuned IVM, on many rows and on many columns."""
    row("work", "seconds", "peak GB", "outcome", header=True)
    config = "{datasets: [rows.npz], geometry: learned, evaluation: {train_size: 0.8}, "
    config += "methods: [{method: ivm, params: {max_vectors: 50}, grid: {}}]}"
    with TemporaryDirectory() as folder:
        Path(folder, "run.yaml").write_text(config)
        for shape in (1_000_000, 20), (2000, 5000):
            X, y = make_classification(*shape, n_informative=10, n_classes=3, random_state=0)
            np.savez(Path(folder, "rows.npz"), X=X, y=y)
            watch(
                "{:,} rows of {:,} columns".format(*shape),
                "-m",
                "kbench",
                "run",
                "run.yaml",
                folder=folder,
            )
            print(kbench("report", "--tables", "summary", folder=folder))


def messy(n: int = 80_000) -> pd.DataFrame:
    """400 devices with their own offsets; classes of about 85, 10 and 5%; 3% of labels random."""
    rng = np.random.default_rng(0)
    X, clusters = generate(6 * n)
    chances = np.array([0.25, 0.25, 0.25, 0.08, 0.035])[clusters]
    rows = np.flatnonzero(rng.random(6 * n) < chances)[:n]
    y, device = np.maximum(clusters[rows] - 2, 0), rng.integers(400, size=len(rows))
    y = np.where(rng.random(len(y)) < 0.03, rng.integers(3, size=len(y)), y)
    X = X[rows] + 0.3 * rng.normal(size=(400, 20))[device] + 0.3 * rng.normal(size=(len(y), 20))
    return pd.DataFrame(X.round(4)).add_prefix("x").assign(device_id=device, label=y)


def main() -> None:
    with TemporaryDirectory() as folder:
        X, y = generate(1_050_000)
        np.save(Path(folder, "X.npy"), X)
        np.save(Path(folder, "y.npy"), y)
        row("work", "seconds", "peak GB", "outcome", header=True)
        for n in 100_000, 1_000_000:
            watch(f"IVM of 300 vectors, {n:,} rows", "-c", FIT_IVM, n, folder=folder)

        path = Path(folder, "million.csv")
        pd.DataFrame(X).add_prefix("x").assign(label=y)[:1_000_000].to_csv(path, index=False)
        theirs = timed(lambda: pd.read_csv(path), 5)[1]
        seconds = timed(lambda: load(DatasetSpec(path=str(path)), Path()), 5)[1]
        row("loading a million-row CSV", seconds, "", f"pandas.read_csv: {theirs:.2f} s")

        Path(folder, "shuttle.yaml").write_text("datasets: [shuttle]")
        watch("five methods on shuttle", "-m", "kbench", "run", "shuttle.yaml", folder=folder)
        messy().to_csv(Path(folder, "messy.csv"), index=False)
        watch("80,000 messy rows, no config", "-m", "kbench", "run", "messy.csv", folder=folder)
        print(kbench("report", "--tables", "balanced,time", folder=folder))
