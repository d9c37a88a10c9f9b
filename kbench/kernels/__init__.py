"""Kernels. To add one, write a subclass of `Kernel` in this folder and list it in `KERNELS`."""

from kbench.kernels.base import Kernel, Points
from kbench.kernels.distances import ChiSquared, Exponential, Laplacian, Matern
from kbench.kernels.given import Precomputed
from kbench.kernels.products import Gaussian, Linear, Polynomial, Sigmoid

KERNELS: dict[str, Kernel] = {
    "rbf": Gaussian(),
    "gaussian": Gaussian(),
    "linear": Linear(),
    "poly": Polynomial(),
    "polynomial": Polynomial(),
    "sigmoid": Sigmoid(),
    "laplacian": Laplacian(),
    "exponential": Exponential(),
    "matern": Matern(),
    "chi2": ChiSquared(),
    "precomputed": Precomputed(),
}


def name_of(kernel: Kernel) -> str:
    return next(name for name, known in KERNELS.items() if type(known) is type(kernel))


__all__ = ["KERNELS", "Gaussian", "Kernel", "Linear", "Points", "name_of"]
