"""What every model and circuit does beyond its measured temperatures."""

import numpy as np
from numpy.typing import ArrayLike

from pabehav.dataset import Array

# Holding the edge value would flatter a hot amplifier, and a polynomial would run away.
EXTRAPOLATION_C = 30.0


def split_temp(temp_c: ArrayLike, range_c: tuple[float, float]) -> tuple[Array, Array]:
    """The nearest temperature in range, and how far to continue the slope found there."""
    edge_c = np.clip(temp_c, *range_c)
    return edge_c, np.clip(temp_c - edge_c, -EXTRAPOLATION_C, EXTRAPOLATION_C)
