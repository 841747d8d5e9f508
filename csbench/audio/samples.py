"""Decoded audio: floats from -1 to 1, as channels by time, or as one channel."""

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]
