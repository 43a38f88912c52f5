"""The kernels that every formula is made of, and the loop that runs a program of them.

Candles go through in blocks, so that intermediate values stay in the processor's cache. One flat
array holds scratch space and then a column for each input and output. Rows before a step's
`start` hold rubbish, which no later row reads; in outputs they end as NaN.

All of it is in one file because Numba's cache does not notice a change to a callee in another.
"""

from enum import IntEnum
from math import log, sqrt
from typing import Any, TypeAlias

import numpy as np
from numba import njit
from numpy.typing import NDArray

from domain.market.candles import Floats

BLOCK = 512
SLACK = 16
"""Blocks are rounded up to this many rows, and `_smooth` may write a few beyond them."""
OPERANDS = 5


class Op(IntEnum):
    """In groups: `execute` tells them apart by their order."""

    SUM = 0
    PRODUCT = 1
    RATIO = 2
    MAXIMUM = 3
    MINIMUM = 4
    PICK = 5
    ROOT = 6
    LOG = 7
    DEVIATIONS = 8
    ACCUMULATE = 9
    SMOOTH = 10


STEP = np.dtype(
    [
        ("op", np.int64),
        ("count", np.int64),  # Of operands.
        ("begin", np.int64),  # The first row that a recurrence reads.
        ("start", np.int64),  # The first row with a value.
        ("setting", np.float64),
        ("seen", np.int64),
        ("out", np.int64),  # A column's number, or a scratch offset negated.
        ("reach", np.int64),  # How many rows of one block the next looks back on.
        ("tail", np.int64),  # Where those rows wait.
        ("place", np.int64, OPERANDS),
        ("lag", np.int64, OPERANDS),
        ("scale", np.float64, OPERANDS),
        ("shift", np.float64, OPERANDS),
    ]
)
Step: TypeAlias = Any
Operand: TypeAlias = tuple[Floats, float, float]

# Called only from compiled code, and allocating nothing: no wrappers and no reference counts.
_INNER: dict[str, Any] = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


@njit(**_INNER)
def _at(operand: Operand, t: int) -> float:
    values, scale, shift = operand
    value: float = values[t] * scale + shift
    return value


@njit(**_INNER)
def _sum(
    count: int, out: Floats, a: Operand, b: Operand, c: Operand, d: Operand, e: Operand
) -> None:
    """The first `count` operands, added from the left. Only the first carries a shift."""
    if count == 1:
        for t in range(out.size):
            out[t] = _at(a, t)
    elif count == 2:
        for t in range(out.size):
            out[t] = _at(a, t) + b[0][t] * b[1]
    elif count == 3:
        for t in range(out.size):
            out[t] = _at(a, t) + b[0][t] * b[1] + c[0][t] * c[1]
    elif count == 4:
        for t in range(out.size):
            out[t] = _at(a, t) + b[0][t] * b[1] + c[0][t] * c[1] + d[0][t] * d[1]
    else:
        for t in range(out.size):
            out[t] = _at(a, t) + b[0][t] * b[1] + c[0][t] * c[1] + d[0][t] * d[1] + e[0][t] * e[1]


@njit(**_INNER)
def _pair(op: int, out: Floats, a: Operand, b: Operand, fallback: float) -> None:
    if op == Op.PRODUCT:
        for t in range(out.size):
            out[t] = _at(a, t) * _at(b, t)
    elif op == Op.RATIO:
        for t in range(out.size):
            quotient = _at(a, t) / _at(b, t)
            out[t] = quotient if _at(b, t) != 0 else fallback
    elif op == Op.MAXIMUM:
        for t in range(out.size):
            x, y = _at(a, t), _at(b, t)
            out[t] = x if x > y else y
    else:
        for t in range(out.size):
            x, y = _at(a, t), _at(b, t)
            out[t] = x if x < y else y


@njit(**_INNER)
def _map(op: int, out: Floats, a: Operand, b: Operand, c: Operand, d: Operand) -> None:
    if op == Op.PICK:
        for t in range(out.size):
            then, otherwise = _at(c, t), _at(d, t)
            out[t] = then if _at(a, t) > _at(b, t) else otherwise
    elif op == Op.ROOT:
        for t in range(out.size):
            out[t] = sqrt(_at(a, t))
    else:
        for t in range(out.size):
            out[t] = log(_at(a, t))


@njit(**_INNER)
def _deviations(power: float, out: Floats, x: Floats, centre: Operand, so_far: Operand) -> None:
    """Adds five neighbours' distances from the centre, to a power. The first power is absolute."""
    for t in range(out.size):
        total, middle = _at(so_far, t), _at(centre, t)
        for back in range(OPERANDS):
            gap = x[t + back] - middle
            if power == 1:
                total += abs(gap)
            elif power == 2:
                total += gap * gap
            elif power == 3:
                total += gap * gap * gap
            else:
                total += (gap * gap) * (gap * gap)
        out[t] = total


@njit(**_INNER)
def _accumulate(out: Floats, x: Floats, opening: Operand, total: float, begin: int) -> None:
    if 0 <= begin < out.size:
        total = out[begin] = _at(opening, begin)
    for t in range(max(begin + 1, 0), out.size):
        total += x[t]
        out[t] = total


@njit(fastmath={"contract"}, **_INNER)
def _smooth(step: Step, out: Floats, x: Floats, size: int, level: float, first: int) -> None:
    """level += weight * (x - level), starting from a plain mean of the first values.

    Four rows are stepped at once, from one earlier level, so that they need not wait on each
    other. Written as distances from the first of the four, a constant stays exactly itself.
    """
    begin, weight = step.begin - first, step.setting
    if begin >= 0:
        level = 0.0
    seeded = max(0, min(size, step.start + 1 - first))
    for t in range(max(begin, 0), seeded):
        level += (x[t] - level) / (t - begin + 1 + step.seen)
        out[t] = level
    keep = 1 - weight
    keep2 = keep * keep
    x, out = x[seeded:], out[seeded:]
    for group in range((size - seeded + 3) // 4):
        t = 4 * group
        base = x[t]
        second = weight * (x[t + 1] - base)
        third = weight * (x[t + 2] - base) + keep * second
        fourth = weight * (x[t + 3] - base) + keep * third
        gap = level - base
        level = (base + fourth) + (keep2 * keep2) * gap
        out[t] = base + keep * gap
        out[t + 1] = (base + second) + keep2 * gap
        out[t + 2] = (base + third) + (keep2 * keep) * gap
        out[t + 3] = level


@njit(**_INNER)
def _copy(target: Floats, source: Floats, size: int) -> None:
    for t in range(size):
        target[t] = source[t]


@njit(**_INNER)
def _address(place: int, origin: int, stride: int) -> int:
    return origin + place * stride if place >= 0 else -place


@njit(inline="always")
def _operand(memory: Floats, step: Step, index: int, origin: int, stride: int) -> Operand:
    address = _address(step.place[index], origin, stride) - step.lag[index]
    return memory[address:], step.scale[index], step.shift[index]


@njit(**_INNER)
def _take(step: Step, memory: Floats, origin: int, stride: int, first: int, size: int) -> None:
    """One step over the block of `size` rows from row `first`, which is at `origin`."""
    address = _address(step.out, origin, stride)
    if first:
        _copy(memory[address - step.reach :], memory[step.tail :], step.reach)
    out = memory[address : address + size]
    a, b = _operand(memory, step, 0, origin, stride), _operand(memory, step, 1, origin, stride)
    c, d = _operand(memory, step, 2, origin, stride), _operand(memory, step, 3, origin, stride)
    if step.op == Op.SUM:
        _sum(step.count, out, a, b, c, d, _operand(memory, step, 4, origin, stride))
    elif step.op <= Op.MINIMUM:
        _pair(step.op, out, a, b, step.setting)
    elif step.op <= Op.LOG:
        _map(step.op, out, a, b, c, d)
    elif step.op == Op.DEVIATIONS:
        _deviations(step.setting, out, a[0], b, c)
    elif step.op == Op.ACCUMULATE:
        _accumulate(out, a[0], b, memory[address - 1], step.begin - first)
    else:
        _smooth(step, memory[address:], a[0], size, memory[address - 1], first)
    _copy(memory[step.tail :], memory[address + size - step.reach :], step.reach)


@njit(cache=True)
def execute(
    steps: NDArray[np.void], scratch: int, width: int, inputs: tuple[Floats, ...]
) -> Floats:
    """A table of `width` columns, the inputs first. Each is a little longer than the inputs."""
    rows = inputs[0].size
    stride = (rows // SLACK + 2) * SLACK
    memory = np.empty(scratch + width * stride)
    for first in range(0, rows, BLOCK):
        size = min(BLOCK, rows - first)
        for column in range(len(inputs)):
            _copy(memory[scratch + column * stride + first :], inputs[column][first:], size)
        size += -size % SLACK
        for index in range(steps.size):
            _take(steps[index], memory, scratch + first, stride, first, size)
    for index in range(steps.size):
        if steps[index].out >= 0:
            blank = memory[scratch + steps[index].out * stride :]
            for t in range(min(rows, steps[index].start)):
                blank[t] = np.nan
    return memory[scratch:].reshape(width, stride)
