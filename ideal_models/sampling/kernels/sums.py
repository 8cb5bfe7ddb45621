"""Sums of ``linear + log(ratio)`` that take one logarithm for many terms.

Each ratio's exponent joins the linear part, and the mantissas are multiplied together.
"""

import numba
import numpy as np
from numpy import float32 as f32

from ideal_models.sampling.kernels import simd

_RUN = 224  # a product of this many mantissas cannot leave single precision


@simd.inline
def sound(linear: f32, ratio: f32) -> bool:
    """Whether single precision held both parts."""
    return (abs(linear) < f32(np.inf)) & simd.has_log(ratio)


@numba.njit(forceinline=True, fastmath={"reassoc"})
def _total_of_run(linear: np.ndarray, ratio: np.ndarray) -> f32:
    added, product = f32(0), f32(1)
    for k in range(linear.size):
        mantissa, rest = simd.split(ratio[k])
        added += linear[k] + rest
        product *= mantissa
    return added + simd.log(product)


@simd.inline
def total(linear: np.ndarray, ratio: np.ndarray) -> float:
    """The sum along a row."""
    result = 0.0
    for start in range(0, linear.size, _RUN):
        result += _total_of_run(linear[start : start + _RUN], ratio[start : start + _RUN])
    return result


@simd.inline
def no_pending(width: int) -> tuple[np.ndarray, np.ndarray]:
    return np.zeros(width, f32), np.ones(width, f32)


@simd.inline
def accumulate(
    linear: np.ndarray,
    ratio: np.ndarray,
    pending: tuple[np.ndarray, np.ndarray],
    out: np.ndarray,
    rows_left: int,
) -> None:
    """Add a row to the column sums, which reach `out` by the last row."""
    added, product = pending
    for k in range(linear.size):
        mantissa, rest = simd.split(ratio[k])
        added[k] += linear[k] + rest
        product[k] *= mantissa
    if rows_left % _RUN == 0:
        for k in range(linear.size):
            out[k] += added[k] + simd.log(product[k])
            added[k], product[k] = 0, 1
