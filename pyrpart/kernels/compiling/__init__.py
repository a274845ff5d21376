"""Kernels: plain Python that is compiled when the package is built. See docs/contributors/building.md."""

from pyrpart.kernels.compiling.calling import entry, interpreted, packed, readable
from pyrpart.kernels.compiling.marks import inner_kernel, kernel, native

__all__ = ["entry", "inner_kernel", "interpreted", "kernel", "native", "packed", "readable"]
