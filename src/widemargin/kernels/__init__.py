"""What similarity means. Kernels combine with `+` and `*`; a new one is a subclass of `Kernel`."""

from widemargin.kernels.base import Kernel
from widemargin.kernels.distance import RBF, Laplacian
from widemargin.kernels.dot_product import Linear, Polynomial, Sigmoid

__all__ = ["RBF", "Kernel", "Laplacian", "Linear", "Polynomial", "Sigmoid"]
