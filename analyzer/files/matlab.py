"""MATLAB's .mat, versions 4 to 7.3, as people, Tektronix, Infiniium and the 89600 save it."""

import mmap
import warnings
from pathlib import Path
from typing import Any

from analyzer.errors import InputError
from analyzer.files import matlab_5
from analyzer.files.channel import Contents
from analyzer.files.variables import from_variables

_VERSION_73 = b"\x00\x02IM"


def read_mat(path: Path) -> Contents:
    with path.open("rb") as file:
        header = file.read(matlab_5.HEADER_BYTES)
    variables = {}
    if 0 in header[:4]:  # later versions begin with text
        variables = _version_4(path)
    elif order := matlab_5.BYTE_ORDERS.get(header[-4:]):
        variables = matlab_5.read_variables(path, order)
    elif header.endswith(_VERSION_73):
        from analyzer.files.hdf5 import matlab_variables

        variables = matlab_variables(path)
    if not variables:
        raise InputError("it holds no variables: it is truncated, or not a MATLAB file")
    return from_variables(variables)


def _version_4(path: Path) -> dict[str, Any]:
    from scipy.io import loadmat

    # Unlike a file, a map sets no memory aside for bytes that a damaged header only claims.
    with (
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as view,
        warnings.catch_warnings(
            action="error", category=UserWarning
        ),  # about number formats that it misreads
    ):
        return loadmat(view, squeeze_me=True)
