"""Sixteen floats as one value inside a kernel, for the loops that numba does not vectorize well by itself.

They take ``+``, ``-``, ``*`` and ``/``. LLVM maps them onto whatever vector registers the processor has.
Like numba's own indexing, loads and stores check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from analyzer.dsp.kernel import intrinsic

LANES = 16
_INDEX = ir.IntType(32)


def _floats(count: int = LANES) -> Any:
    return ir.VectorType(ir.FloatType(), count)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_TYPE = _Lanes()
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _floats()))


def _define(operations: tuple[Callable[..., Any], ...], instruction: str) -> None:
    for operation in operations:
        type_callable(operation)(lambda _: lambda left, right: _TYPE if left == right == _TYPE else None)
        lower_builtin(operation, _Lanes, _Lanes)(lambda _, code, __, pair: getattr(code, instruction)(*pair))


_define((operator.add, operator.iadd), "fadd")
_define((operator.sub, operator.isub), "fsub")
_define((operator.mul,), "fmul")
_define((operator.truediv,), "fdiv")


def _address(context: Any, code: Any, signature: Any, values: Any, count: int = LANES) -> Any:
    data = context.make_array(signature.args[0])(context, code, values[0]).data
    floats = code.bitcast(data, ir.FloatType().as_pointer())
    return code.bitcast(code.gep(floats, [values[1]]), _floats(count).as_pointer())


def _is_flat(array: Any) -> bool:
    return bool(array.layout == "C" and array.dtype in (types.float32, types.complex64))


def _pick(code: Any, first: Any, second: Any, order: list[int]) -> Any:
    return code.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INDEX, len(order)), order))


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """From a contiguous array of any shape, real or complex; ``at`` counts floats from its start."""

    def build(context: Any, code: Any, signature: Any, values: Any) -> Any:
        return code.load(_address(context, code, signature, values), align=4)

    return (_TYPE(array, types.intp), build) if _is_flat(array) else None


@intrinsic(prefer_literal=True)
def store(_: Any, array: Any, at: Any, lanes: Any, count: Any) -> Any:
    """The first ``count`` lanes, where that is a constant."""

    def build(context: Any, code: Any, signature: Any, values: Any) -> Any:
        kept = _pick(code, values[2], values[2], list(range(count.literal_value)))
        code.store(kept, _address(context, code, signature, values, count.literal_value), align=4)

    is_valid = _is_flat(array) and isinstance(count, types.IntegerLiteral)
    return (types.void(array, types.intp, lanes, count), build) if is_valid else None


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """One number in every lane."""

    def build(context: Any, code: Any, signature: Any, values: Any) -> Any:
        first = code.insert_element(ir.Constant(_floats(), None), values[0], _INDEX(0))
        return _pick(code, first, first, [0] * LANES)

    return _TYPE(types.float32), build


@intrinsic
def root(_: Any, lanes: Any) -> Any:
    def build(context: Any, code: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(_floats(), [_floats()])
        return code.call(cgutils.get_or_insert_function(code.module, kind, f"llvm.sqrt.v{LANES}f32"), values)

    return _TYPE(lanes), build


@intrinsic(prefer_literal=True)
def fold(_: Any, first: Any, second: Any, step: Any) -> Any:
    """Each run of ``step`` lanes plus the next run: the first argument's eight sums, and then the second's."""

    def build(context: Any, code: Any, signature: Any, values: Any) -> Any:
        even = [k for k in range(2 * LANES) if not k & step.literal_value]
        odd = [k + step.literal_value for k in even]
        return code.fadd(_pick(code, values[0], values[1], even), _pick(code, values[0], values[1], odd))

    return (_TYPE(first, second, step), build) if isinstance(step, types.IntegerLiteral) else None
