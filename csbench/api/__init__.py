"""The public functions, which compose the rest. `csbench` exports each of them by name."""

import os

AnyPath = str | os.PathLike[str]
