"""How much a search tries. All its shortcuts follow from the data's size and the method's traits."""

from dataclasses import dataclass

from kbench.support import thresholds


@dataclass(frozen=True)
class Budget:
    """The defaults are those of a full search."""

    races: bool = False  # from a coarse grid, dropping settings fold by fold
    is_rough: bool = False  # fits may stop early, or be of a cheaper kind that ranks settings alike
    validation_rows: int | None = None  # folds are scored until they hold so many
    most_coarse: int | None = None  # settings of the coarse grid, which is thinned to fit
    screening_rows: int | None = None  # a subsample of this size picks the coarse grid's finalists

    @classmethod
    def of(
        cls,
        n_rows: int,
        races: bool,
        is_costly: bool,
        calibrates: bool = False,
        all_folds: bool = False,
    ) -> Budget:
        """If the search `calibrates`, even a setting that is quick to fit is slow to judge."""
        if not races:
            return cls(is_rough=n_rows > thresholds.ROUGH_TUNING_ROWS)
        enough = (
            thresholds.COSTLY_VALIDATION_ROWS if is_costly else thresholds.ENOUGH_VALIDATION_ROWS
        )
        is_large = n_rows > 2 * thresholds.SCREENING_ROWS
        return cls(
            races=True,
            is_rough=True,
            validation_rows=None if all_folds or n_rows <= enough else enough,
            most_coarse=thresholds.CALIBRATED_SETTINGS if calibrates else None,
            screening_rows=thresholds.SCREENING_ROWS if is_large else None,
        )
