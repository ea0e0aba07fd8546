"""Short vectors for kernels: four int32 or eight floats, in one register where the CPU has one.

LLVM does not vectorise a scatter into a histogram, nor a loop over a handful of classes. These
are portable LLVM vector types, not instructions of any one CPU.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

LANES = 8
AHEAD = 24  # iterations by which to prefetch rows that lie too far apart for the CPU to foresee
# Callers leave out the first parameter, which type checkers cannot know.
intrinsic: Callable[[Any], Any] = extending.intrinsic


def padded(matrix: np.ndarray) -> np.ndarray:
    """A float32 copy whose last axis is filled with zeros to whole vectors."""
    width = matrix.shape[-1]
    wide = np.zeros((*matrix.shape[:-1], -(-width // LANES) * LANES), np.float32)
    wide[..., :width] = matrix
    return wide


def aligned_zeros(shape: tuple[int, int], dtype: type) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = shape[0] * shape[1] * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.lanes = 4 if dtype == types.int32 else LANES
        super().__init__(name=f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array, index = signature.args[:2]
    data = context.make_array(array)(context, builder, args[0]).data
    vector = context.get_value_type(Vector(array.dtype))
    offset = context.cast(builder, args[1], index, types.intp)
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [offset], source_etype=vector)


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The vector at `index`, counted in vectors from the start of a contiguous array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = context.get_value_type(signature.return_type)
        return builder.load(_address(context, builder, signature, args), align=4, typ=vector)

    return Vector(array.dtype)(array, index), emit


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, index, Vector(array.dtype)), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to fetch the element at a flat `index`, which a later iteration will read."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        offset = context.cast(builder, args[1], index, types.intp)
        address = builder.bitcast(builder.gep(data, [offset]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(call, [address, *map(cgutils.int32_t, (0, 3, 1))])  # read, keep, data

    return types.void(array, index), emit


def _shuffle(builder: Any, vector: Any, lanes: list[int]) -> Any:
    picks = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)
    return builder.shuffle_vector(vector, vector, picks)


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """A number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        empty = ir.Constant(context.get_value_type(signature.return_type), None)
        first = builder.insert_element(empty, args[0], ir.IntType(32)(0))
        return _shuffle(builder, first, [0] * signature.return_type.lanes)

    return Vector(value)(value), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of a float vector's lanes, always in the same order."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        while half := sums.type.count // 2:
            lanes = list(range(2 * half))
            sums = builder.fadd(*(_shuffle(builder, sums, s) for s in (lanes[:half], lanes[half:])))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return vector.dtype(vector), emit


@intrinsic
def widen(_: Any, vector: Any) -> Any:
    """float32 lanes as float64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fpext(args[0], context.get_value_type(signature.return_type))

    return Vector(types.float64)(vector), emit


@intrinsic
def clip(_: Any, vector: Any, low: Any, high: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        raised = builder.select(builder.fcmp_ordered(">", args[0], args[1]), args[0], args[1])
        return builder.select(builder.fcmp_ordered("<", raised, args[2]), raised, args[2])

    return vector(vector, vector, vector), emit


def _define(symbol: Any, instruction: str) -> None:
    @type_callable(symbol)
    def _type(_: Any) -> Any:
        def result(left: Any, right: Any) -> Any:
            return left if isinstance(left, Vector) and left == right else None

        return result

    @lower_builtin(symbol, Vector, Vector)
    def _emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = signature.return_type.dtype == types.int32
        return getattr(builder, instruction if whole else f"f{instruction}")(*args)


_define(operator.add, "add")
_define(operator.sub, "sub")
_define(operator.mul, "mul")
