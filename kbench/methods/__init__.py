"""The registry of methods. It imports none of them, so that it loads at once."""

from typing import NamedTuple

from kbench.support.errors import InputError, unknown


class Registered(NamedTuple):
    target: str  # module:Class, within this package
    summary: str
    packages: tuple[str, ...] = ()  # optional ones that it needs
    has_byte_budget: bool = False  # as its contract says, for a plan that imports no classifier


REGISTRY = {
    "ivm": Registered("ivm:ImportVectorMachine", "import vector machine (Zhu and Hastie)"),
    "klr": Registered("klr:KernelLogisticRegression", "kernel logistic regression"),
    "sgf": Registered("sgf:SGFNetwork", "network of spherical Gaussian functions (Oyang et al.)"),
    "hyperdisk": Registered("hyperdisk:HyperdiskClassifier", "hyperdisk classifier (Cevikalp)"),
    "svm": Registered("svm:SupportVectorMachine", "support vector machine"),
    "compact": Registered(
        "compact:CompactKernelMachine",
        "a kernel model within some bytes",
        has_byte_budget=True,
    ),
    "lssvm": Registered("lssvm:LeastSquaresSVM", "least-squares SVM (Suykens and Vandewalle)"),
    "ard": Registered("ard:ARDClassifier", "Gaussian process with a learnt weight for each column"),
    "affine-hull": Registered("hyperdisk:AffineHullClassifier", "the hyperdisk without its balls"),
    "knn": Registered("baselines:NearestNeighbours", "k nearest neighbours"),
    "rbf-network": Registered("rbf_network:RBFNetwork", "RBF network on APC-III clusters"),
    "logistic": Registered("baselines:Logistic", "linear logistic regression"),
    "forest": Registered("trees:Forest", "a random forest"),
    "boosting": Registered("trees:Boosting", "histogram boosting, with scikit-learn's trees"),
    "nystroem": Registered(
        "baselines:NystroemLogistic", "logistic regression on random Nystroem points"
    ),
    "rff": Registered(
        "baselines:FourierLogistic", "logistic regression on random Fourier features"
    ),
    "mlp": Registered(
        "baselines:Perceptron", "a neural network within some bytes", has_byte_budget=True
    ),
    "gpc": Registered("baselines:GaussianProcess", "Gaussian process classifier"),
    "rvm": Registered(
        "baselines:RelevanceVectorMachine", "relevance vector machine (the rvm extra)", ("fastrvm",)
    ),
    "libsvm": Registered("baselines:LibSVM", "scikit-learn's SVC"),
}
MAIN = ("ivm", "klr", "sgf", "hyperdisk", "svm")
DISKS = ("hyperdisk", "affine-hull")
WITH_KERNEL = (*MAIN, "lssvm")  # those that gain from a learnt geometry
YARDSTICKS = ("forest", "boosting", "logistic")

BLEND = "blend"  # no classifier, but the weighted mean of other methods' probabilities
BLEND_WEIGHTS = {"ard": 2.0, "lssvm": 2.0, "boosting": 1.0}  # its default members


def check_name(method: str) -> None:
    if ":" in method or method in [*REGISTRY, BLEND]:
        return
    if "." in method.strip("."):
        raise InputError(f"'{method}' names no class; write file.py:Class or module:Class")
    raise InputError(unknown("method", method, [*REGISTRY, BLEND]))
