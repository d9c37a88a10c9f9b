"""kbench against its peers: the same data, folds, settings and cores, and the answers compared."""

from collections.abc import Callable
from functools import partial

from benchmarks.common import Problem, Race
from benchmarks.races import hyperdisk, logistic, svm, tuning

RACES: dict[str, Callable[[Problem], Race | None]] = {
    "svm-tuning": tuning.svm,
    "svm-fit": svm.fit,
    "svm-predict": svm.predict,
    "klr-fit": logistic.klr,
    "ivm-fit": logistic.ivm,
    "hyperdisk-plain": partial(hyperdisk.fit, bound=None),
    "hyperdisk-bound": partial(hyperdisk.fit, bound=0.01),
    "hyperdisk-ball": partial(hyperdisk.fit, widening=256, bound=None, ridge=0.01, ceiling=0.0025),
    "hyperdisk-both": partial(hyperdisk.fit, widening=256, bound=0.01, ceiling=0.0025),
    "sgf-tuning": tuning.sgf,
}
