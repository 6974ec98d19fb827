"""The polynomial rate of a bound, read off from its values."""

import math
from collections.abc import Callable


def decay_exponent(bound: Callable[..., float], small: float = 1e80, large: float = 1e120) -> float:
    """The r for which bound(n) falls like n^-r between two sizes.

    At the default sizes each factor log n lowers r by less than 0.005.
    """
    return math.log(bound(small) / bound(large)) / math.log(large / small)
