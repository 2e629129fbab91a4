"""How the receiver's loops are compiled, and the types that they share."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

Complex = NDArray[Any]  # complex64
Real = NDArray[Any]  # of floats
Scalar = float | np.float32
#: A loop is split in two over this many values, where that lets its arithmetic be vectorized.
BATCH = 1024
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use, and keep the result on disk."""
    return cast(
        _Function,
        numba.njit(
            cache=True,
            fastmath=True,
            nogil=True,
            error_model="numpy",
            no_cfunc_wrapper=True,
            no_rewrites=True,
        )(function),
    )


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
