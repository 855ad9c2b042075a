"""Names for the types of array in the interface."""

import numpy as np
from numpy.typing import NDArray

Edges = NDArray[np.float32]
"""An array of float32: edges, other features or time series."""
Floats = NDArray[np.float64]
"""An array of float64."""
Indices = NDArray[np.intp]
"""An array of positions."""
Mask = NDArray[np.bool_]
"""An array of booleans."""
