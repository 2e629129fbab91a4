"""HDF5 as Tektronix and Keysight scopes, MATLAB, and people's own scripts, save it."""

import math
import mmap
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from analyzer.errors import InputError
from analyzer.files.arrays import IN_MEMORY_BYTES, StoredArray, mapped, set_aside
from analyzer.files.channel import Contents, check_size, header_text, stored_codes
from analyzer.files.header import KEYS
from analyzer.files.matlab_5 import nested
from analyzer.files.naming import natural_key
from analyzer.files.table import column_key
from analyzer.files.variables import from_variables, infiniium_channel

_HEAP_TAG_BYTES = 16


def read_h5(path: Path) -> Contents:
    with h5py.File(path, "r") as file:
        variables = _variables(path, file)
    waveforms = variables.get("Waveforms")
    if not isinstance(waveforms, Mapping) or "FileType" not in variables:
        return from_variables(variables)
    channels = []
    for name, waveform in waveforms.items():
        if isinstance(waveform, Mapping):  # its datasets are "NAMEData", or "NAME Seg1Data" and so on
            keys = sorted(
                (key for key in waveform if key.startswith(name) and key.endswith("Data")), key=natural_key
            )
            channels.append(infiniium_channel(name, waveform, [waveform[key] for key in keys]))
    frame = variables.get("Frame", {}).get("TheFrame")
    return Contents(channels, {"instrument": ",".join(map(header_text, frame[:2]))} if frame else {})


def matlab_variables(path: Path) -> dict[str, Any]:
    """Those of version 7.3, in the form that `matlab_5.read_variables` gives."""
    with h5py.File(path, "r") as file:
        return _matlab_value(path, file)


def _matlab_value(path: Path, item: h5py.HLObject) -> Any:
    if "MATLAB_sparse" in item.attrs or "MATLAB_object_decode" in item.attrs:
        return None
    if isinstance(item, h5py.Group):
        return {name: _matlab_value(path, each) for name, each in _members(item) if not name.startswith("#")}
    if "MATLAB_empty" in item.attrs:
        return np.empty(0)
    if h5py.check_ref_dtype(item.dtype):  # a cell array, or a field of an array of structures
        _require_whole(item)
        cells = [_matlab_value(path, item.file[each]) for each in item[()].ravel()]
        return nested(cells, [size for size in reversed(item.shape) if size != 1])
    value = _dataset(path, item)
    if _plain(item.attrs.get("MATLAB_class")) == "char":
        return "".join(map(chr, item[:4096].ravel())) if item.size == max(item.shape) else None
    return value


def _members(group: h5py.Group) -> Iterator[tuple[str, h5py.Group | h5py.Dataset]]:
    for name in group:
        # Other links lead to other files, or round in circles.
        if isinstance(group.get(name, getlink=True), h5py.HardLink):
            item = group[name]
            if isinstance(item, h5py.Group) or getattr(item, "shape", None) is not None:
                yield name, item


def _variables(path: Path, group: h5py.Group) -> dict[str, Any]:
    variables = _attributes(group)
    for name, item in _members(group):
        if isinstance(item, h5py.Group):
            variables[name] = _variables(path, item)
        elif _is_worth_reading(item, name, item.dtype):
            variables = _attributes(item) | variables  # scripts often put the sample rate there
            variables[name] = _dataset(path, item)
    return variables


def _attributes(item: h5py.HLObject) -> dict[str, Any]:
    stored = {name: item.attrs.get_id(name) for name in item.attrs}
    return {
        name: _plain(item.attrs[name])
        for name, each in stored.items()
        if each.shape is not None and math.prod(each.shape) == 1 and _is_worth_reading(item, name, each.dtype)
    }


def _is_worth_reading(item: h5py.HLObject, name: str, dtype: np.dtype[Any]) -> bool:
    """Text of no fixed length lies in a heap, which takes a pass through the whole file to check."""
    if dtype.hasobject and column_key(name) in {*KEYS, "model"}:
        file = item.file
        _check_heaps(Path(file.filename), file.id.get_create_plist().get_sizes()[1], file.id.fileno)
        return True
    return not dtype.hasobject


@lru_cache(maxsize=1)
def _check_heaps(path: Path, length_bytes: int, opening: object) -> None:
    """The library steps through a global heap by its objects' sizes, and for ever if one is zero.

    ``opening`` differs each time that a file is opened, so each time it is checked once.
    """
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as view:

        def size_at(start: int) -> int:
            return int.from_bytes(view[start + 8 : start + 8 + length_bytes], "little")

        start = -1
        while (start := view.find(b"GCOL\x01", start + 1)) >= 0:
            at, stop = start + _HEAP_TAG_BYTES, min(start + size_at(start), len(view))
            while at + _HEAP_TAG_BYTES <= stop:
                size, is_free = size_at(at), view[at : at + 2] == b"\0\0"
                step = size if is_free else _HEAP_TAG_BYTES + size + -size % 8
                if not 0 < step <= stop - at:
                    raise InputError("the file is damaged, where it keeps its text")
                at += step


def _plain(value: Any) -> Any:
    value = np.asarray(value).item()
    return header_text(value) if isinstance(value, bytes) else value


def _plain_offset(dataset: h5py.Dataset) -> int | None:
    """Where its numbers lie in the file, if they do in one piece and as they are, as a scope's do."""
    if dataset.dtype.kind not in "iufc" or dataset.id.get_create_plist().get_nfilters():
        return None
    if dataset.chunks == dataset.shape and not dataset.file.userblock_size:
        return dataset.id.get_chunk_info(0).byte_offset
    return dataset.id.get_offset()


def _require_whole(dataset: h5py.Dataset) -> None:
    check_size(dataset.nbytes)
    if dataset.external or dataset.is_virtual:
        raise InputError(f"{dataset.name} is kept in other files, which are not opened")
    if dataset.chunks:
        whole = dataset.id.get_num_chunks() >= np.prod(np.ceil(np.divide(dataset.shape, dataset.chunks)))
    else:
        whole = dataset.id.get_storage_size() >= dataset.nbytes
    if not whole and dataset.size != 1:  # HDF5 would fill the gap with zeros
        raise InputError(
            f"{dataset.name} claims more data than the file holds: it was not written to its end"
        )


def _dataset(path: Path, dataset: h5py.Dataset) -> Any:
    _require_whole(dataset)
    if dataset.size == 1:
        return _plain(dataset[()])
    offset = _plain_offset(dataset)
    if offset is not None and dataset.ndim == 1 and dataset.size:
        load, length = stored_codes(path, dataset.dtype, [offset], dataset.size), dataset.size
        return StoredArray(dataset.shape, dataset.dtype, lambda index: load(0, *index[0].indices(length)[:2]))
    if offset is not None:
        return mapped(path, dataset.dtype, dataset.shape, offset, False)
    name, is_pairs = dataset.name, dataset.dtype.names == ("real", "imag")  # as MATLAB keeps complex numbers

    def joined(values: NDArray[Any]) -> NDArray[Any]:
        return values["real"] + 1j * values["imag"] if is_pairs else values

    def take(index: Any) -> NDArray[Any]:
        with h5py.File(path, "r") as file:
            return joined(file[name][index])

    if max(dataset.nbytes, path.stat().st_size) <= IN_MEMORY_BYTES:
        return joined(dataset[()])
    if dataset.compression and np.prod(dataset.chunks) > 2**18:
        return set_aside(take(()))  # or else every block would unpack a large chunk again
    return StoredArray(dataset.shape, np.dtype(complex) if is_pairs else dataset.dtype, take)
