"""How far a pass rate can be trusted."""

from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_Z = NormalDist().inv_cdf(0.975)


def wilson(passed: ArrayLike, total: ArrayLike) -> tuple[Any, Any]:
    """The 95% Wilson interval, for two counts or two arrays of them. With no trials it is 0 to 1.

    scipy has it too, and the tests compare the two, but scipy.stats takes a second to import.
    """
    hits, count = np.asarray(passed, dtype=float), np.asarray(total, dtype=float)
    centre = (hits + _Z**2 / 2) / (count + _Z**2)
    half = _Z * np.sqrt(hits * (count - hits) / np.maximum(count, 1) + _Z**2 / 4) / (count + _Z**2)
    # Exact at the ends, where rounding could leave the rate itself outside its interval.
    return np.where(hits == 0, 0.0, centre - half)[()], np.where(hits == count, 1.0, centre + half)[()]
