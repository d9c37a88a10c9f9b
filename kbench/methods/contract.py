"""What kbench asks of a classifier. The built-in methods offer it nothing else."""

from collections.abc import Iterator, Sequence
from typing import Any, Protocol, Self

import numpy as np

from kbench.models import Model
from kbench.space import Setting, Space

PathStep = tuple[int | Sequence[int], np.ndarray | Exception]
"""One or several positions among the settings, with their answers or why there are none."""


class MethodContract(Protocol):
    """A scikit-learn classifier. Only `fit` and `predict` are required.

    It gets scaled, numeric rows, and labels numbered from 0. Its `random_state` is seeded, and the
    keys of its `class_weight` are turned into those numbers. Its scores come from `predict_proba`, or
    else from `decision_function`. Raising `ConvergenceWarning` marks a fit.

    A subclass that overrides `fit`, `predict`, `predict_proba` or `decision_function` loses the
    shortcuts that it inherited, since they stood for the parent's behaviour.

    Attributes
    ----------
    n_vectors_, model_bytes_ : int
        The size in the tables; otherwise that of `support_vectors_`, and the length of a pickle.
    diagnostics_ : dict of str to float
        Figures of the fit, stored with the result.
    nested_parameter : str
        A parameter whose values `path` gets from one fit, such as the size of a greedy model.
        A sweep over it shares its fits.
    kernel_names : tuple of str
        The kernels of kbench's that its `kernel` takes. Learnt geometry then sets that parameter.
    is_costly : bool, default=False
        Each setting is a long fit of its own. The default search then tries fewer, on fewer folds.
    needs_scaling : bool, default=True
        If not, as for trees, it gets numeric columns as they are, with only their gaps filled.
    space_for_rare_classes : dict of str to Axis
        More for the default search to try if the classes are skewed and a rule gives the labels.
    tunes_itself : tuple of str
        Parameters that `fit` would tune on folds of its own if they are "auto". kbench searches them
        over `search_space` instead, since only its folds keep to groups and time.
    reserved_bytes : int
        A parameter of a class with a byte budget. It is set to what the scaling takes of that.
    thread_safe : bool, default=False
        Whether several fits may run at once. They may not if they draw from a global generator.

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> class Neighbours(KNeighborsClassifier):
    ...     def search_space(self, X, y):
    ...         return {"n_neighbors": [9, 5, 3, 1]}
    >>> Neighbours().search_space(None, None)
    {'n_neighbors': [9, 5, 3, 1]}
    """

    n_vectors_: int
    model_bytes_: int
    diagnostics_: dict[str, float]
    nested_parameter: str
    kernel_names: tuple[str, ...]
    is_costly: bool
    space_for_rare_classes: Space
    needs_scaling: bool
    tunes_itself: tuple[str, ...]
    thread_safe: bool

    def fit(self, X: Any, y: Any, sample_weight: Any = None, held_out: Any = None) -> Self:
        """The last two are optional, here and in `path`. The rows may have no weights.

        A class that holds rows out to make a choice should take those that `held_out` marks. It is
        passed where groups or a time order would make random rows too easy.
        """

    def predict(self, X: Any) -> np.ndarray: ...

    def check_params(self) -> None:
        """Raise `ValueError` for a bad parameter, so that a run is refused before any fitting."""

    def check_size(self, n_features: int, n_classes: int) -> None:
        """The same for a byte budget that is too small for such data."""

    def search_space(self, X: np.ndarray, y: np.ndarray) -> Space:
        """The default values to tune over: an `Axis` or a list for each parameter."""

    def guide(self) -> Any:
        """A cheaper classifier with the same `gamma`. The default search starts from its best one."""

    def path(
        self,
        X: np.ndarray,
        y: np.ndarray,
        X_valid: np.ndarray,
        settings: Sequence[Setting],
        sample_weight: np.ndarray | None = None,
    ) -> Iterator[PathStep]:
        """Score many settings from shared work, in any order.

        Scores have a column for each class in `y`, the highest being the prediction. They are logits
        if the class has `predict_proba`. Several positions come with scores stacked on a first axis.
        """

    def label_path(
        self,
        X: np.ndarray,
        y: np.ndarray,
        X_valid: np.ndarray,
        settings: Sequence[Setting],
        sample_weight: np.ndarray | None = None,
    ) -> Iterator[PathStep]:
        """The same with each row's predicted position among the classes, if that is cheaper."""

    def class_scores(self, X: Any) -> np.ndarray:
        """The scores that `path` would give, from a fitted model."""

    def pair_margins(self, X: np.ndarray) -> np.ndarray | None:
        """The margins (rows, pairs a < b) of a model that votes by pairs, for a better calibration."""

    def memory_bytes(self, n_rows: int) -> int:
        """What a fit needs beside the data. Name `n_features` or `class_rows` to be told them too."""

    def portable(self) -> Model | None:
        """The fitted model as a `KernelModel`, for `kbench export` to write."""
