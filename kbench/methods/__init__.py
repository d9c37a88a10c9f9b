"""The registry of methods. It imports none of them, so that it loads at once."""

from typing import NamedTuple

from kbench.support.errors import InputError, unknown


class Entry(NamedTuple):
    target: str  # module:Class, within this package
    summary: str
    packages: tuple[str, ...] = ()  # optional ones that it needs


REGISTRY = {
    "ivm": Entry("ivm:ImportVectorMachine", "import vector machine (Zhu and Hastie)"),
    "klr": Entry("klr:KernelLogisticRegression", "kernel logistic regression"),
    "sgf": Entry("sgf:SGFNetwork", "network of spherical Gaussian functions (Oyang et al.)"),
    "hyperdisk": Entry("hyperdisk:HyperdiskClassifier", "hyperdisk classifier (Cevikalp)"),
    "svm": Entry("svm:SupportVectorMachine", "support vector machine"),
    "compact": Entry(
        "compact:CompactKernelMachine",
        "the best kernel model within some bytes",
    ),
    "affine-hull": Entry("hyperdisk:AffineHullClassifier", "the hyperdisk without its balls"),
    "knn": Entry("baselines:NearestNeighbours", "k nearest neighbours"),
    "rbf-network": Entry("rbf_network:RBFNetwork", "RBF network on APC-III clusters"),
    "logistic": Entry("baselines:Logistic", "linear logistic regression"),
    "forest": Entry("trees:Forest", "scikit-learn's random forest"),
    "boosting": Entry("trees:Boosting", "scikit-learn's histogram boosting"),
    "nystroem": Entry(
        "baselines:NystroemLogistic", "logistic regression on random Nystroem points"
    ),
    "rff": Entry("baselines:FourierLogistic", "logistic regression on random Fourier features"),
    "mlp": Entry("baselines:Perceptron", "a neural network within some bytes"),
    "gpc": Entry("baselines:GaussianProcess", "Gaussian process classifier"),
    "rvm": Entry(
        "baselines:RelevanceVectorMachine", "relevance vector machine (the rvm extra)", ("fastrvm",)
    ),
    "libsvm": Entry("baselines:LibSVM", "scikit-learn's SVC"),
}
MAIN = ("ivm", "klr", "sgf", "hyperdisk", "svm")
YARDSTICKS = ("forest", "boosting", "logistic")


def check_name(method: str) -> None:
    if ":" in method or method in REGISTRY:
        return
    if "." in method.strip("."):
        raise InputError(f"'{method}' names no class; write file.py:Class or module:Class")
    raise InputError(unknown("method", method, REGISTRY))
