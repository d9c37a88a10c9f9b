"""The sizes at which kbench changes how it works, each with its reason.

Read them as `thresholds.NAME` at the time of use, so that a test can lower one and reach the
large-data path with small data.
"""

# Kernels and solvers

FLOAT64_ROWS = 1000
"""Up to this many rows, float64 and a tight tolerance cost nothing that matters."""

HARMLESS_GAIN = 2e4
"""Float32 will do, in a fit, a model or a C file, if its rounding is magnified by less: about 0.001."""

ROUGH_TUNING_ROWS = 3000
"""Beyond this, even a user's own grid is fitted roughly: errors settle before the objective does."""

COARSE_START_ROWS = 3000
COARSE_START_SCORES = 30_000
"""With fewer rows, or rows times classes, a start from a third of the rows saves nothing."""

DIRECT_SOLVE_ROWS = 3000
"""Beyond this, an iteration usually ends sooner than a Cholesky factor of the kernel matrix does."""

INTERIOR_POINT_ROWS = 6000
"""Up to this, a hyperdisk problem that SMO is slow on may be factored, at the cube of its rows."""

EXACT_HYPERDISK_ROWS = 6000
"""Beyond this, its problems have a looser tolerance, since nearly every row is one of the vectors."""

DENSE_ROWS = 22_000
"""Beyond this, an n-by-n float32 matrix passes 2 GB, so none is formed."""

DEFAULT_RANK = 1024
"""The columns of the first factor, or the first centres, that stand in for such a matrix."""

CENTRES_BYTES = 2**30
"""The largest kernel matrix among centres. A fit holds about three of that size."""

CENTRES_KERNEL_ENTRIES = 3_000_000_000
"""Rows times centres. Each step of a fit passes over them all, which then takes some seconds."""

HELD_OUT_SHARE = 0.15
MOST_HELD_OUT_ROWS = 15_000
"""The rows that tell whether more centres would help."""

KEPT_KERNEL_BYTES = 2**30
"""How much of the kernel between rows and centres is kept; the rest is computed each time."""

ONE_KERNEL_AT_A_TIME_ROWS = 5000
"""Beyond this, a method that holds the whole kernel matrix tunes one width at a time."""

THREADED_ROWS_PER_CLASS = 75
"""With fewer, a pair of classes is solved before a thread starts."""

ROW_CACHE_BYTES = 2**29
"""The kernel rows that one SMO problem may keep."""

SHARED_MEASURES_BYTES = 2**29
"""The largest matrix of dot products or distances that is kept for all widths to share."""

SHARED_MEASURES_FEATURES = 1000
SHARED_MEASURES_FEATURES_IF_REUSED = 128
"""With fewer features, computing a dot product again is as quick as looking it up."""

MIRRORED_FEATURES = 128
"""From this many features the products dominate a kernel matrix, so half of it is mirrored."""

FLOAT32_MODEL_VECTORS = 256
FLOAT32_MODEL_ENTRIES = 4096
"""A model with fewer vectors, or vectors times features, gains nothing from float32."""

RBF_NETWORK_CENTRES = 4000
"""Least squares costs the cube of the centres, so the radius widens until there are no more."""

DISTILLATION_ROWS = 30_000
"""A small model learns no more from further jittered copies of the rows."""

TAUGHT_ROWS = 4000
TAUGHT_VALUES = 250_000
"""Beyond either, a compact model has rows enough of its own, and a teacher would take long."""

# Protocols, tuning and calibration

MEDIAN_ROWS = 50_000
"""Beyond this, an even sample gives a column's median and quantiles closely enough."""

MOST_INDICATORS = 100
"""A category of more levels is given by the shares of at most this many classes. Up to here
indicators cost little, and were a little more accurate on real tables."""

ONE_SPLIT_ROWS = 20_000
"""Beyond this, one random split tests enough rows, so `auto` does not cross-validate."""

GEOMETRY_ROWS = 2000
GEOMETRY_OPERATIONS = 2e9
"""Learning a geometry is cubic, so it sees a sample: this many rows, or fewer if their square times
the columns would pass the second."""

LIKELIHOOD_ROWS = 1000
ROUGH_LIKELIHOOD_ROWS = 500
"""Each step of `ard` inverts the kernel matrix, so it learns its weights on no more rows than this.
The second is for the folds that only its calibrator sees."""

GEOMETRY_VALIDATION_ROWS = 2000
"""Enough to tell geometries apart, so no further fold is scored."""

KERNEL_FUNCTION_ROWS = 10_000
"""A class that takes a learnt kernel as a function holds its whole matrix, which then passes 800 MB."""

FULL_MAP_COLUMNS = 300
"""Beyond this, a full map has more entries than the sample can tell, so maps are diagonal."""

SCREENING_ROWS = 2000
"""On more than twice this, a subsample of this size picks the finalists of the coarse grid."""

SCREENING_VALIDATION_ROWS = 5000
"""Enough to tell finalists from the rest."""

ENOUGH_VALIDATION_ROWS = 6000
"""The default search scores only as many folds as hold these."""

COSTLY_VALIDATION_ROWS = 1200
"""A method whose every setting is a long fit of its own scores only as many folds as hold these.
Nor does a calibrator, with its few parameters, need more."""

CALIBRATED_SETTINGS = 100
"""The most of a default coarse grid, where each needs a calibrator to be judged."""

ENOUGH_ROWS_OF_A_CLASS = 50
"""Where the metric turns on a rare class, tuning and calibration take folds until they hold these."""

THREADED_FOLDS_ROWS = range(501, 5001)
"""Smaller folds are over before a thread starts; larger ones keep every thread busy alone."""

ANSWERS_BYTES = 2**29
"""A full grid is searched in batches whose answers on all validation rows take no more."""

CALIBRATION_MARGINS = 10_000_000
"""Rows times pairs of classes that one fold adds to a calibration."""

PERMUTED_VALUES = 50_000
"""Rows times columns times shuffles, which is how many rows `explain` predicts in each fold."""

KEPT_FOLDS_BYTES = 2**28
"""Preprocessed folds are kept between the steps of a search if together they take less."""

BLOCK_ENTRIES = 1_000_000
"""The entries of a working array when rows are handled in pieces, to bound the memory."""


def held_out_share(n_rows: int) -> float:
    return min(HELD_OUT_SHARE, MOST_HELD_OUT_ROWS / n_rows)
