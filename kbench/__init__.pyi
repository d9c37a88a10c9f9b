from .api.running import run as run
from .api.stored import load_run as load_run
from .api.tuned import Tuned as Tuned
from .data.catalogue import load_dataset as load_dataset
from .export.file import load_model as load_model
from .tuning.checking import check_method as check_method
from .methods.ard import ARDClassifier as ARDClassifier
from .methods.compact import CompactKernelMachine as CompactKernelMachine
from .methods.contract import MethodContract as MethodContract
from .methods.hyperdisk import AffineHullClassifier as AffineHullClassifier
from .methods.hyperdisk import HyperdiskClassifier as HyperdiskClassifier
from .methods.ivm import ImportVectorMachine as ImportVectorMachine
from .methods.klr import KernelLogisticRegression as KernelLogisticRegression
from .methods.lssvm import LeastSquaresSVM as LeastSquaresSVM
from .methods.rbf_network import RBFNetwork as RBFNetwork
from .methods.sgf import SGFNetwork as SGFNetwork
from .methods.svm import SupportVectorMachine as SupportVectorMachine
from .methods.models.kernel import KernelModel as KernelModel
from .support.parallel import threads as threads
from .support.space import Axis as Axis

__version__: str
