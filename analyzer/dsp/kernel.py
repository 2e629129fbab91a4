"""How the receiver's loops are compiled, and the types that they share."""

import logging
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba import extending, types
from numba.core import callconv, cgutils, event
from numpy.typing import NDArray

Complex = NDArray[Any]  # complex64
Real = NDArray[Any]  # of floats
Scalar = float | np.float32
#: A loop is split in two over this many values, where that lets its arithmetic be vectorized.
BATCH = 512
SCRATCH = 2 * BATCH
intrinsic: Any = extending.intrinsic  # its own hints mistake the context for an argument


class _ErrorModel(callconv.NumpyErrorModel):
    """numpy's, under a type of our own, because numba shares its compiled complex arithmetic by this type.

    A product that other code compiled first, without fastmath, checks for NaN and so does not vectorize.
    """


callconv.error_models["constel"] = _ErrorModel


def kernel[Function: Callable[..., Any]](function: Function, allocates: bool = False) -> Function:
    """Compile on first use, and keep the result on disk.

    It compiles far sooner if it allocates nothing: its caller gives it arrays, or it uses `scratch`.
    """
    lean: dict[str, Any] = {"_nrt": allocates, "no_cfunc_wrapper": True, "no_rewrites": True}
    arithmetic: dict[str, Any] = {"fastmath": True, "error_model": "constel"}
    return cast(Function, numba.njit(cache=True, nogil=True, **arithmetic, **lean)(function))


def allocating_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    return kernel(function, allocates=True)


@intrinsic
def scratch(_: Any, dtype: Any) -> Any:
    """Inside a kernel: `SCRATCH` unset values on its stack."""
    kind = types.Array(dtype.instance_type, 1, "C")

    def build(context: Any, code: Any, *_: Any) -> Any:
        item, array = context.get_data_type(kind.dtype), context.make_array(kind)(context, code)
        count, size = (
            context.get_constant(types.intp, each) for each in (SCRATCH, context.get_abi_sizeof(item))
        )
        data = cgutils.alloca_once(code, item, SCRATCH)
        context.populate_array(array, data=data, shape=[count], strides=[size], itemsize=size, meminfo=None)
        return array._getvalue()

    return kind(dtype), build


class _CompileNotice(event.Listener):
    """Explains the pause. numba raises no event for a kernel that it loads from its cache."""

    shown = False

    def on_start(self, compiling: Any) -> None:
        if not self.shown and compiling.data["dispatcher"].py_func.__module__.startswith("analyzer."):
            self.shown = True
            logging.getLogger("analyzer").warning("Compiling the receiver's kernels. This happens only once.")

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
