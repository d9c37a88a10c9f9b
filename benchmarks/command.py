"""All five methods with default tuning, as one command, against GridSearchCV(SVC) alone."""

from pathlib import Path
from tempfile import TemporaryDirectory

from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from benchmarks.common import row, timed, watch
from kbench import load_dataset
from kbench.data.splits import folds
from kbench.kernels import Gaussian
from kbench.space import powers

DATASETS = ["satimage", "usps", "letter", "vehicle"]


def peer_seconds(name: str) -> float:
    data = load_dataset(name)
    X = data.X_train if data.scale == "none" else minmax_scale(data.X_train, (-1, 1))
    y = data.y[: data.n_train]
    grid = {"C": powers(-2, 10, 2), "gamma": powers(-4, 2, unit=Gaussian().natural_gamma(X))}
    search = GridSearchCV(SVC(), grid, cv=folds(y, None, 5, [0]), n_jobs=-1, refit=False)
    return timed(lambda: search.fit(X, y))[1]


def main() -> None:
    row("work", "seconds", "peak GB", "outcome", header=True)
    with TemporaryDirectory() as folder:
        Path(folder, "four.yaml").write_text(f"datasets: {DATASETS}")
        seconds = watch("five methods", "-m", "kbench", "run", "four.yaml", folder=folder)
    peer = sum(map(peer_seconds, DATASETS))
    row("GridSearchCV(SVC)", peer, "", f"{peer / seconds:.2f} times as long")
