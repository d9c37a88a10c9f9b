"""The papers' other baselines, from libraries: each adds only a search space and a size."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from sklearn.kernel_approximation import Nystroem, RBFSampler
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from kbench.kernels import KERNELS, name_of
from kbench.kernels.given import Function
from kbench.methods.library import LibraryClassifier
from kbench.methods.models.compact import FLOAT_BYTES, n_outputs
from kbench.methods.models.kernel import KernelModel
from kbench.methods.svm import SupportVectorMachine
from kbench.support.space import Axis, Space, penalties

LIBSVM_KERNELS = ("rbf", "linear", "poly", "sigmoid")


class KernelBaseline(LibraryClassifier):
    """One with a `C` and a kernel."""

    kernel = "rbf"
    gamma: Any = "scale"

    def search_space(self, X: np.ndarray, y: np.ndarray) -> Space:
        kernel = Function(function=self.kernel) if callable(self.kernel) else KERNELS[self.kernel]
        return {"C": penalties(kernel.typical_size(X)), **kernel.search_space(X)}

    def _gamma(self, X: np.ndarray) -> float:
        return KERNELS[self.kernel].natural_gamma(X) if self.gamma == "scale" else self.gamma


class NearestNeighbours(LibraryClassifier):
    takes_weights = False

    def __init__(self, n_neighbors: int = 1) -> None:
        self.n_neighbors = n_neighbors

    def search_space(self, X: np.ndarray, y: np.ndarray) -> Space:
        counts = [k for k in (81, 55, 37, 25, 17, 11, 7, 5, 3, 1) if k <= max(1, len(X) // 3)]
        return {"n_neighbors": Axis(counts, slice(None, -8, -2))}

    def _build(self, X: np.ndarray) -> Any:
        return KNeighborsClassifier(min(self.n_neighbors, len(X)))

    def _stored(self, X: np.ndarray) -> list[np.ndarray]:
        return [X, np.full(len(X), len(self.classes_))]


class Logistic(KernelBaseline):
    kernel = "linear"
    takes_geometry = False

    def __init__(self, C: float = 1.0) -> None:
        self.C = C

    def _build(self, X: np.ndarray) -> Any:
        return LogisticRegression(alpha=1 / self.C, solver="newton-cg", max_iter=200)

    def _stored(self, X: np.ndarray) -> list[np.ndarray]:
        return [self.estimator_.coef_, self.estimator_.intercept_]

    def portable(self) -> KernelModel | None:
        if not isinstance(linear := self.estimator_, LogisticRegression):
            return None
        planes, centre = linear.coef_, self.origin_
        model = KernelModel.of(planes + centre, np.eye(len(planes)), linear.intercept_, "linear")
        return replace(model, centre=centre)


class NystroemLogistic(Logistic):
    kernel = "rbf"
    takes_geometry = True
    _weight_argument = "logisticregression__sample_weight"

    def __init__(
        self,
        C: float = 1.0,
        gamma: float | str = "scale",
        n_components: int = 200,
        random_state: int | None = 0,
    ) -> None:
        self.C = C
        self.gamma = gamma
        self.n_components = n_components
        self.random_state = random_state

    def _features(self, X: np.ndarray) -> Any:
        return Nystroem(n_components=min(self.n_components, len(X)))

    def _build(self, X: np.ndarray) -> Any:
        features = self._features(X)
        features.set_params(gamma=self._gamma(X), random_state=self.random_state)
        return make_pipeline(features, super()._build(X))

    def _stored(self, X: np.ndarray) -> list[np.ndarray]:
        # The normalisation could be folded into the weights, so it is not counted.
        features, linear = self.estimator_
        return [features.components_, linear.coef_, linear.intercept_]


class FourierLogistic(NystroemLogistic):
    def _features(self, X: np.ndarray) -> Any:
        return RBFSampler(n_components=self.n_components)

    def _stored(self, X: np.ndarray) -> list[np.ndarray]:
        features, linear = self.estimator_
        waves = features.random_weights_.T, features.random_offset_
        return [*waves, linear.coef_, linear.intercept_]


class Perceptron(LibraryClassifier):
    """One hidden layer, as wide as `max_bytes` allows at four bytes a weight."""

    is_costly = True
    takes_weights = takes_geometry = False

    def __init__(
        self,
        max_bytes: int = 8000,
        alpha: float = 0.01,
        reserved_bytes: int = 0,
        random_state: int | None = 0,
    ) -> None:
        self.max_bytes = max_bytes
        self.alpha = alpha
        self.reserved_bytes = reserved_bytes
        self.random_state = random_state

    def search_space(self, X: np.ndarray, y: np.ndarray) -> Space:
        return {"alpha": Axis([10.0, 1.0, 0.1, 0.01, 0.001, 0.0001], slice(2, 5, 2))}

    def _build(self, X: np.ndarray) -> Any:
        outputs = n_outputs(len(self.classes_))
        n_weights = (self.max_bytes - self.reserved_bytes) // FLOAT_BYTES
        width = max(1, (n_weights - outputs) // (X.shape[1] + 1 + outputs))
        options = {"learning_rate_init": 0.005, "max_iter": 500, "random_state": self.random_state}
        return MLPClassifier((width,), alpha=self.alpha, **options)

    def _stored(self, X: np.ndarray) -> list[np.ndarray]:
        hidden, output = self.estimator_.coefs_
        return [hidden.T, output, *self.estimator_.intercepts_]


class GaussianProcess(KernelBaseline):
    """C is the variance of the prior, which plays the part that it has in KLR."""

    takes_weights = False

    def __init__(self, C: float = 1.0, gamma: float | str = "scale") -> None:
        self.C = C
        self.gamma = gamma

    def memory_bytes(self, n_rows: int) -> int:
        return 40 * n_rows**2

    def _build(self, X: np.ndarray) -> Any:
        kernel = ConstantKernel(self.C) * RBF(np.sqrt(0.5 / self._gamma(X)))
        return GaussianProcessClassifier(kernel, optimizer=None)

    def _stored(self, X: np.ndarray) -> list[np.ndarray]:
        base = self.estimator_.base_estimator_
        parts = getattr(base, "estimators_", [base])
        return [X, *(array for part in parts for array in (part.pi_, part.W_sr_, part.L_))]


class RelevanceVectorMachine(KernelBaseline):
    takes_weights = False

    def __init__(self, gamma: float | str = "scale") -> None:
        self.gamma = gamma

    def search_space(self, X: np.ndarray, y: np.ndarray) -> Space:
        # A narrow kernel keeps most rows and takes minutes, so the search goes there only if led.
        return {"gamma": super().search_space(X, y)["gamma"]._replace(coarse=slice(6, 13, 2))}

    def memory_bytes(self, n_rows: int) -> int:
        return 24 * n_rows**2

    def check_params(self) -> None:
        super().check_params()
        try:
            import fastrvm  # noqa: F401
        except ImportError as error:
            raise ValueError("rvm needs the fastrvm package: install kbench's rvm extra") from error

    def _build(self, X: np.ndarray) -> Any:
        from fastrvm import RVC

        return RVC(gamma=self._gamma(X), fit_intercept=True)

    def _stored(self, X: np.ndarray) -> list[np.ndarray]:
        model = self.estimator_
        return [model.relevance_vectors_, model.dual_coef_, model.intercept_]


class LibSVM(KernelBaseline):
    _has_probabilities = False
    kernel_names = tuple(name for name, each in KERNELS.items() if name_of(each) in LIBSVM_KERNELS)
    takes_kernel_function = True
    space_for_rare_classes = SupportVectorMachine.space_for_rare_classes

    def __init__(
        self,
        C: float = 1.0,
        kernel: str = "rbf",
        gamma: float | str = "scale",
        degree: int = 3,
        coef0: float = 0.0,
        balance: bool = False,
    ) -> None:
        self.C, self.balance = C, balance
        self.kernel, self.gamma, self.degree, self.coef0 = kernel, gamma, degree, coef0

    def check_params(self) -> None:
        super().check_params()
        if not (callable(self.kernel) or self.kernel in self.kernel_names):
            raise ValueError(f"libsvm takes the kernels {', '.join(LIBSVM_KERNELS)}; use svm")

    def _origin(self, X: np.ndarray) -> np.ndarray:
        allows_centring = not callable(self.kernel) and KERNELS[self.kernel].allows_centring
        return X.mean(axis=0) * allows_centring

    def _build(self, X: np.ndarray) -> Any:
        form: dict[str, Any] = {"kernel": self.kernel}
        if not callable(self.kernel):
            form = {"kernel": name_of(KERNELS[self.kernel]), "gamma": self._gamma(X)}
        return SVC(
            C=self.C,
            degree=self.degree,
            coef0=self.coef0,
            class_weight="balanced" if self.balance else None,
            max_iter=max(2_000_000, 1000 * len(X)),
            **form,
        )

    def _stored(self, X: np.ndarray) -> list[np.ndarray]:
        model = self.estimator_
        return [X[model.support_], model.dual_coef_, model.intercept_]

    def pair_margins(self, X: np.ndarray) -> np.ndarray | None:
        by_pairs = copy.copy(self.estimator_).set_params(decision_function_shape="ovo")
        return by_pairs.decision_function(self._moved(X)) if len(self.classes_) > 2 else None
