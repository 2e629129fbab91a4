"""NumPy's .npy and .npz. Only their numbers and text are read: nothing is unpickled."""

import io
import json
import math
import shutil
import warnings
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from analyzer.errors import InputError
from analyzer.files.arrays import IN_MEMORY_BYTES, mapped, spilled
from analyzer.files.channel import Contents, check_size, require_bytes
from analyzer.files.variables import from_variables

FORMAT_VERSION = 1
_HEADER_BYTES = 2**14
_PICKLED = "pickled objects, which are never loaded: save a plain array of numbers"
_quietly = partial(warnings.catch_warnings, action="ignore")  # NumPy remarks on files from Python 2


def read_npy(path: Path) -> Contents:
    with path.open("rb") as file, _quietly():
        shape, fortran, dtype = _header(file)
        offset = file.tell()
    if dtype.hasobject:
        raise InputError(f"it holds {_PICKLED}")
    require_bytes(path, offset + math.prod(shape) * dtype.itemsize)
    return from_variables({"samples": mapped(path, dtype, shape, offset, fortran)})


def read_npz(path: Path) -> Contents:
    with zipfile.ZipFile(path) as archive, _quietly():
        members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
        check_size(sum(member.file_size for member in members))
        variables = {member.filename.removesuffix(".npy"): _member(archive, member) for member in members}
    version = variables.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"it is of format version {version}: a later constel is needed to read it")
    contents = from_variables(variables)
    pickled = [name for name, value in variables.items() if value is None]
    if "samples" in pickled or (pickled and not contents.channels):
        raise InputError(f"{', '.join(pickled)} holds {_PICKLED}")
    return replace(contents, metadata={**contents.metadata, **_own_metadata(variables)})


def _own_metadata(variables: dict[str, Any]) -> dict[str, Any]:
    """What the window saves with a capture: the scope, and the receiver's profile that was taken out of it."""
    instrument, receiver = variables.get("instrument"), variables.get("receiver_json")
    metadata: dict[str, Any] = {"instrument": instrument} if isinstance(instrument, str) else {}
    try:
        return metadata | ({"receiver": json.loads(receiver)} if isinstance(receiver, str) else {})
    except ValueError, RecursionError:
        raise InputError("its receiver_json is damaged") from None


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    head = io.BytesIO(file.read(_HEADER_BYTES))  # NumPy would read as much as a damaged header claims
    if head.read(len(npy.MAGIC_PREFIX)) != npy.MAGIC_PREFIX:
        raise InputError("it is not a NumPy array file")
    major, _ = head.read(2)
    header = npy.read_array_header_1_0(head) if major == 1 else npy.read_array_header_2_0(head)
    file.seek(head.tell())
    return header


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    """An array, a plain value, or ``None`` for a pickle."""
    with archive.open(member) as file:
        shape, fortran, dtype = _header(file)
        if dtype.hasobject:
            return None
        size_bytes = math.prod(shape) * dtype.itemsize
        if file.tell() + size_bytes > member.file_size:
            raise InputError(f"the header of {member.filename} claims more data than the file holds")
        if size_bytes > IN_MEMORY_BYTES:
            return spilled(lambda spill: shutil.copyfileobj(file, spill, 2**20), dtype, shape, fortran)
        file.seek(0)
        array = npy.read_array(file, allow_pickle=False)
    return array.item() if array.size == 1 else array
