"""How much a search tries. All its shortcuts follow from the data's size and the method's traits."""

from dataclasses import dataclass

from kbench.support import thresholds

MOST_CALIBRATED = 100  # settings of a coarse grid, where each needs a calibrator to be judged


@dataclass(frozen=True)
class Budget:
    """The defaults are those of a full search."""

    validation_rows: int | None = None  # folds are scored until they hold so many
    pruning_margin: float | None = (
        None  # standard errors behind the leader; None if nothing is raced
    )
    most_changes: int | None = None  # parameters that one move may change
    most_coarse: int | None = None  # settings of the coarse grid, which is thinned to fit
    screening_rows: int | None = None  # a subsample of this size picks the coarse grid's finalists

    @classmethod
    def of(
        cls, n_rows: int, is_costly: bool, n_calibrated: int = 0, all_folds: bool = False
    ) -> "Budget":
        """Of a race. `n_calibrated` counts the coarse settings that each need a calibrator."""
        n_enough = (
            thresholds.COSTLY_VALIDATION_ROWS if is_costly else thresholds.ENOUGH_VALIDATION_ROWS
        )
        is_slow_to_judge = n_calibrated > MOST_CALIBRATED
        is_frugal = is_costly or is_slow_to_judge
        is_large = n_rows > 2 * thresholds.SCREENING_ROWS
        return cls(
            validation_rows=None if all_folds else n_enough,
            pruning_margin=1.0 if is_frugal else 2.0,
            most_changes=1 if is_frugal else None,
            most_coarse=MOST_CALIBRATED if is_slow_to_judge else None,
            screening_rows=thresholds.SCREENING_ROWS if is_large else None,
        )
