"""MATLAB's .mat, versions 4 to 7.3, as people, Tektronix, Infiniium and the 89600 save it."""

import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pymatreader

from analyzer.errors import InputError
from analyzer.files.arrays import set_aside
from analyzer.files.channel import Contents, check_size
from analyzer.files.matlab_large import large_matrices
from analyzer.files.variables import from_variables

LARGE_VALUES = 2**23
_NUMERIC = ("double", "single", "int", "uint")


def read_mat(path: Path) -> Contents:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about MATLAB objects, which hold no samples
        listed = [entry for entry in pymatreader.whosmat(path) if not entry[0].startswith(("#", "__"))]
        if not listed:
            raise InputError("it holds no variables: it is truncated, or not a MATLAB file")
        sizes = {name: math.prod(shape) for name, shape, kind in listed if kind.startswith(_NUMERIC)}
        check_size(sum(sizes.values()))
        variables = large_matrices(path, {name for name, size in sizes.items() if size > LARGE_VALUES})
        # Structures may be large too, so memory holds one at a time.
        structures = [name for name, _, kind in listed if kind == "struct"]
        others = [name for name, _, _ in listed if name not in variables and name not in structures]
        for names in filter(None, [others, *([name] for name in structures)]):
            variables |= _set_aside(pymatreader.read_mat(path, variable_names=names))
    return from_variables({name: variables[name] for name, _, _ in listed})


def _set_aside(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _set_aside(inner) for name, inner in value.items()}
    return set_aside(value) if isinstance(value, np.ndarray) and value.dtype.kind in "iufc" else value
