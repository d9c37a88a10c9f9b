"""Every other feature at two sizes, and how quickly the command answers."""

import timeit
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.datasets import dump_svmlight_file, make_classification

import kbench as package
from benchmarks.common import kbench, ours, row, timed
from kbench.data.dataset import Dataset
from kbench.data.splits import folds
from kbench.runs.config.schema import DatasetSpec
from kbench.runs.loading import load
from kbench.support.thresholds import COSTLY_VALIDATION_ROWS
from kbench.tuning import calibration
from kbench.tuning.folds import Folds
from kbench.tuning.method import Method
from kbench.tuning.metrics import ERROR
from kbench.tuning.preparation import Preparation
from kbench.tuning.recipe import find_method
from kbench.tuning.sample import Sample

SVM = package.SupportVectorMachine
DISK = package.HyperdiskClassifier
IVM = package.ImportVectorMachine
MODELS = {
    "SVM, linear kernel": SVM(kernel="linear"),
    "SVM, polynomial kernel": SVM(kernel="poly", coef0=1),
    "SVM, sigmoid kernel": SVM(kernel="sigmoid", coef0=-1),
    **{f"SVM, {name} kernel": SVM(kernel=name) for name in ("laplacian", "exponential", "matern")},
    "compact, tuning itself": package.CompactKernelMachine(),
    "`Tuned('svm')`": package.Tuned("svm"),
    "SVM, one-against-rest": SVM(multiclass="ovr"),
    "SVM shrunk to 100 vectors": SVM(max_vectors=100),
    "KLR, linear kernel": package.KernelLogisticRegression(kernel="linear"),
    "hyperdisk, linear kernel": DISK(kernel="linear"),
    "hyperdisk, one-against-rest": DISK(multiclass="ovr", bound="1*margin"),
    "least-squares SVM, one-against-rest": package.LeastSquaresSVM(10, multiclass="ovr"),
    "IVM, 100 vectors, refined": IVM(10, max_vectors=100, tol=0, refine=True),
    "SGF with reduction": package.SGFNetwork(reduce=True),
}


def generate(n: int) -> tuple[np.ndarray, np.ndarray]:
    X, y = make_classification(n, n_informative=10, n_classes=5, class_sep=1.5, random_state=0)
    return (X / X.std(axis=0)).round(5), y


def fits() -> None:
    small, large = generate(1000), generate(10_000)
    row("fit", "1,000 rows, s", "10,000 rows, s", header=True)
    for name, model in MODELS.items():
        row(name, *(ours(lambda m=model, d=data: m.fit(*d))[1] for data in (small, large)))

    def calibrate(X: np.ndarray, y: np.ndarray) -> None:
        data = Dataset.of_arrays("", X, y, 0, "none")
        method = Method(find_method("svm", {}, None, {}, Path()), data.classes)
        inner = Folds(Sample.of(data), folds(y, None, 5, [0]), Preparation.plain("none"))
        n_folds = inner.enough_to_test(COSTLY_VALIDATION_ROWS, ERROR)
        calibration.calibrate(calibration.refit_on_folds(method, {}, inner, n_folds, rough=True), 5)

    row("SVM calibration", *(timed(lambda d=data: calibrate(*d))[1] for data in (small, large)))
    model = IVM(10, max_vectors=100, tol=0).fit(*small)
    seconds = min(timeit.repeat(lambda: model.predict(small[0][:1]), number=1000, repeat=5)) / 1000
    print(f"\nOne row, 100 vectors: {seconds * 1e6:.0f} microseconds")


def readers(folder: str) -> None:
    writers = {
        "csv": lambda frame, path: frame.to_csv(path, index=False),
        "de.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
        "parquet": lambda frame, path: frame.to_parquet(path),
        "libsvm": lambda frame, path: dump_svmlight_file(
            frame.iloc[:, :-1], frame["label"], str(path)
        ),
    }
    row("read", "10,000 rows, s", "100,000 rows, s", header=True)
    for suffix, write in writers.items():
        times = []
        for n in 10_000, 100_000:
            X, y = generate(n)
            write(pd.DataFrame(X).add_prefix("x").assign(label=y), Path(folder, f"{n}.{suffix}"))
            spec = DatasetSpec(path=f"{n}.{suffix}")
            times.append(timed(lambda spec=spec: load(spec, Path(folder)))[1])
        row(suffix, *times)


def commands(folder: str) -> None:
    tiny = "{datasets: [iris], evaluation: {repeats: 1000}, methods: ['sklearn.dummy:DummyClassifier']}"
    Path(folder, "tiny.yaml").write_text(tiny)
    kbench("run", "10000.csv", "--methods", "svm", folder=folder)
    row("command", "seconds", header=True)
    for line in [
        "--help",
        "run quick --fresh",
        "run quick",
        "report",
        "compare",
        "report --format html",
        "export results/10000 --output model.npz",
        "export results/10000 --output model.c",
        "export results/10000 --output model.onnx",
        "explain results/10000",
        "inspect 10000.csv",
        "inspect 100000.csv",
        "predict model.npz 10000.csv",
        "predict model.npz 100000.csv",
        "run tiny.yaml --fresh",
        "run tiny.yaml",
        "report results/tiny",
    ]:
        row(f"`kbench {line}`", timed(lambda line=line: kbench(*line.split(), folder=folder))[1])


def main() -> None:
    fits()
    with TemporaryDirectory() as folder:
        readers(folder)
        commands(folder)
