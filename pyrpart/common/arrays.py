"""Names for the array types that the package passes around.

To a type checker they have any number of dimensions. As the argument of a compiled entry, or a field of one,
an array has one dimension unless it is annotated with more, and records must name their dtype::

    Floats, NDArray[np.uint16]                    one dimension
    Annotated[Floats, 2]                          two
    Annotated[NDArray[np.void], 1, NODE]          records of the dtype NODE
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
#: Each row's fold from 1, in an integer type that may be as narrow as a byte.
FoldLabels = NDArray[np.integer]
Bools = NDArray[np.bool_]
#: Directions: ``LEFT``, ``RIGHT`` or ``NEITHER``.
Sides = NDArray[np.int8]
#: Row positions. 32 bits halve the memory traffic, and unsigned indices need no wraparound check.
Rows = NDArray[np.uint32]

LEFT = -1
NEITHER = 0
RIGHT = 1
