"""MATLAB's .mat, versions 4 to 7.3, as people, Tektronix, Infiniium and the 89600 save it."""

import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pymatreader

from analyzer.errors import InputError
from analyzer.files.arrays import IN_MEMORY_BYTES, set_aside
from analyzer.files.channel import Contents, check_size
from analyzer.files.variables import from_variables


def read_mat(path: Path) -> Contents:
    variables: dict[str, Any] = {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about MATLAB objects, which hold no samples
        listed = [entry for entry in pymatreader.whosmat(path) if not entry[0].startswith(("#", "__"))]
        check_size(sum(math.prod(shape) for _, shape, kind in listed if kind != "sparse"))
        # Whatever may be large is loaded alone and set aside, so that memory holds one at a time.
        alone = [name for name, shape, kind in listed if kind == "struct" or math.prod(shape) > 2**22]
        if path.stat().st_size < IN_MEMORY_BYTES and all(math.prod(entry[1]) <= 2**22 for entry in listed):
            variables = pymatreader.read_mat(path)
        else:
            together = [name for name, _, _ in listed if name not in alone]
            for names in filter(None, [together, *([name] for name in alone)]):
                variables |= _set_aside(pymatreader.read_mat(path, variable_names=names))
    if not listed:
        raise InputError("it holds no variables: it is truncated, or not a MATLAB file")
    return from_variables({name: variables[name] for name, _, _ in listed if name in variables})


def _set_aside(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _set_aside(inner) for name, inner in value.items()}
    return set_aside(value) if isinstance(value, np.ndarray) and value.dtype.kind in "iufc" else value
