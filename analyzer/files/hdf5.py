"""HDF5 as Tektronix and Keysight scopes, and people's own scripts, save it."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from analyzer.errors import InputError
from analyzer.files.arrays import IN_MEMORY_BYTES, StoredArray, mapped, set_aside
from analyzer.files.channel import Contents, check_size, header_text, stored_codes
from analyzer.files.naming import natural_key
from analyzer.files.variables import from_variables, infiniium_channel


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


def datasets(path: Path, names: Iterable[str]) -> dict[str, Any]:
    with h5py.File(path, "r") as file:
        return {name: _dataset(path, file[name]) for name in names}


def _variables(path: Path, group: h5py.Group) -> dict[str, Any]:
    variables = _attributes(group)
    for name in group:
        if not isinstance(group.get(name, getlink=True), h5py.HardLink):
            continue  # links lead to other files, or round in circles
        item = group[name]
        if isinstance(item, h5py.Group):
            variables[name] = _variables(path, item)
        elif isinstance(item, h5py.Dataset) and item.shape is not None:
            variables = _attributes(item) | variables  # scripts often put the sample rate there
            variables[name] = _dataset(path, item)
    return variables


def _attributes(item: h5py.HLObject) -> dict[str, Any]:
    return {name: _plain(value) for name, value in item.attrs.items() if np.size(value) == 1}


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


def _dataset(path: Path, dataset: h5py.Dataset) -> Any:
    name = dataset.name
    check_size(dataset.nbytes)
    if dataset.external or dataset.is_virtual:
        raise InputError(f"{name} is kept in other files, which are not opened")
    if dataset.size == 1:
        return _plain(dataset[()])
    if dataset.chunks:
        whole = dataset.id.get_num_chunks() >= np.prod(np.ceil(np.divide(dataset.shape, dataset.chunks)))
    else:
        whole = dataset.id.get_storage_size() >= dataset.nbytes
    if not whole:  # HDF5 would fill the gap with zeros
        raise InputError(f"{name} claims more data than the file holds: it was not written to its end")
    offset = _plain_offset(dataset)
    if offset is not None and dataset.ndim == 1 and dataset.size:
        load, length = stored_codes(path, dataset.dtype, [offset], dataset.size), dataset.size
        return StoredArray(dataset.shape, dataset.dtype, lambda index: load(0, *index[0].indices(length)[:2]))
    if offset is not None:
        return mapped(path, dataset.dtype, dataset.shape, offset, False)
    if max(dataset.nbytes, path.stat().st_size) <= IN_MEMORY_BYTES and not dataset.dtype.names:
        return dataset[()]
    is_pairs = dataset.dtype.names == ("real", "imag")  # as MATLAB keeps complex numbers

    def take(index: Any) -> NDArray[Any]:
        with h5py.File(path, "r") as file:
            values = file[name][index]
        return values["real"] + 1j * values["imag"] if is_pairs else values

    if dataset.compression and np.prod(dataset.chunks) > 2**18:
        return set_aside(take(()))  # or else every block would unpack a large chunk again
    return StoredArray(dataset.shape, np.dtype(complex) if is_pairs else dataset.dtype, take)
