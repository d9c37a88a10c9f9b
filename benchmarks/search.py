"""Does the default search lose anything to a full search of a wider space?

Each pair is the validation error, in %, of the default search and of the wide one on the same
folds of training rows. The wide one has the advantage of picking the luckiest of more settings.
"""

import numpy as np
from joblib import Parallel, delayed
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from benchmarks.common import row, tune
from kbench import load_dataset
from kbench.data.dataset import Dataset
from kbench.data.preprocess import Preprocessor
from kbench.data.splits import folds, holdout
from kbench.kernels import Gaussian
from kbench.methods import MAIN
from kbench.support import bundled
from kbench.support.space import powers

ROWS = {"svm": 5000, "sgf": 5000, "libsvm": 600}  # at most; the others also get 600


def compare(name: str, method: str) -> str:
    data = load_dataset(name).without_test_rows()
    rows = holdout(data.y, None, min(0.9999, ROWS.get(method, 600) / len(data.y)), [0]).train
    X = Preprocessor.fit(data.X[rows], data.columns, data.scale).transform(data.X[rows])
    data = Dataset.of_arrays(name, X, data.y[rows], 0, "none")
    splits, gammas = folds(data.y, None, 3, [0]), powers(-14, 10, 2, Gaussian().natural_gamma(X))
    grid = {
        "sgf": {
            "k1": [1, 3, 10, 30, 60],
            "k2": [1, 3, 10, 30, 100, 200],
            "m_hat": [1, 2, 5, 10, 20],
        },
        "hyperdisk": {"gamma": gammas, "bound": [f"{each:g}*margin" for each in powers(-6, 12, 3)]},
    }.get(method, {"gamma": gammas, "C": powers(-6, 18, 4 if method == "ivm" else 3)})
    default = tune(method.removeprefix("lib"), None, data, splits).search.validation_error
    if method == "libsvm":
        wide = 1 - GridSearchCV(SVC(max_iter=200_000), grid, cv=splits).fit(X, data.y).best_score_
    else:
        wide = tune(method, grid, data, splits).search.validation_error
    noise = np.sqrt(default * (1 - default) / len(rows))
    return f"{100 * default:.1f} / {100 * wide:.1f}" + " !" * int(default - wide > noise)


def main() -> None:
    print(f"\n{__doc__}'!' marks a gap above one standard error; libsvm is GridSearchCV(SVC).")
    methods = [*MAIN, "libsvm"]
    names = [name for name, entry in bundled.catalogue().items() if "url" not in entry]
    work = Parallel(-1, return_as="generator")(
        delayed(compare)(n, m) for n in names for m in methods
    )
    row("data", *methods, header=True)
    for name in names:
        row(name, *(next(work) for _ in methods))
