"""Arrays that stay on disk, so that a long record takes no more memory than one block of it."""

import math
import tempfile
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

IN_MEMORY_BYTES = 64 * 2**20


@dataclass(frozen=True)
class StoredArray:
    """Indexing it reads just that part."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    take: Callable[[Any], NDArray[Any]]

    def __getitem__(self, index: Any) -> NDArray[Any]:
        return self.take(index)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


Array = NDArray[Any] | StoredArray


def mapped(
    file: Any, dtype: np.dtype[Any], shape: tuple[int, ...], offset: int, fortran: bool
) -> StoredArray:
    """The array at this offset of a path or an open file."""

    def take(index: Any) -> NDArray[Any]:
        # Mapped afresh each time: the pages of a lasting map would add up to the whole file.
        return np.asarray(np.memmap(file, dtype, "r", offset, shape, "F" if fortran else "C")[index])

    return StoredArray(shape, dtype, take)


def spilled(
    write: Callable[[IO[bytes]], object], dtype: np.dtype[Any], shape: tuple[int, ...], fortran: bool = False
) -> StoredArray:
    """The array that ``write`` puts in a temporary file, which lasts as long as the result does.

    A first size of -1 stands for as many rows as were written.
    """
    file = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        write(file)
        file.flush()
    except BaseException:
        file.close()
        raise
    if shape[0] == -1:
        shape = (file.tell() // (dtype.itemsize * math.prod(shape[1:])), *shape[1:])
    array = mapped(file, dtype, shape, 0, fortran)
    weakref.finalize(array, file.close)
    return array


def set_aside(array: NDArray[Any]) -> Array:
    """The array itself if it is small, and otherwise a copy on disk."""
    if array.nbytes <= IN_MEMORY_BYTES:
        return array
    fortran = not array.flags.c_contiguous
    stored = np.ascontiguousarray(array.T if fortran else array)
    return spilled(lambda file: file.write(stored.data), array.dtype, array.shape, fortran)
