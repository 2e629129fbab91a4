"""What a scope recorded."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analyzer.errors import InputError

RAIL_NAMES = ("XI", "XQ", "YI", "YQ")


@dataclass(frozen=True, eq=False, init=False)
class Capture:
    """One acquisition of a coherent receiver's outputs.

    Parameters
    ----------
    samples
        Complex (one or two polarizations) or real (I, Q or XI, XQ, YI, YQ), with time along the
        longer axis. Held as complex64 of shape ``(polarizations, n)``; a lone real channel is I.
    sample_rate_hz
        ``None`` where it is not known, as for a file of recovered symbols.
    source
        The file's path or the instrument's address.
    metadata
        Provenance, as plain JSON values. ``instrument`` is the scope's identity.
    """

    samples: NDArray[np.complex64]
    sample_rate_hz: float | None
    source: str | None
    metadata: Mapping[str, Any]

    def __init__(
        self,
        samples: ArrayLike,
        sample_rate_hz: float | None = None,
        source: str | None = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> None:
        if sample_rate_hz is not None:
            sample_rate_hz = float(sample_rate_hz)
            if not 0 < sample_rate_hz < math.inf:
                raise InputError(f"the sample rate must be a positive number, not {sample_rate_hz:g}")
        object.__setattr__(self, "samples", _as_polarizations(samples))
        object.__setattr__(self, "sample_rate_hz", sample_rate_hz)
        object.__setattr__(self, "source", source)
        object.__setattr__(self, "metadata", dict(metadata or {}))


def _as_polarizations(samples: ArrayLike) -> NDArray[np.complex64]:
    try:
        array = np.asarray(samples)
    except ValueError:
        raise InputError("the channels are of unequal length") from None
    if array.dtype.kind not in "iufc":
        raise InputError(f"the samples must be numbers, not {array.dtype}")
    if array.size == 0:
        raise InputError("the record is empty")
    rows = np.atleast_2d(np.squeeze(array))
    if rows.shape[0] > rows.shape[1]:
        rows = rows.T
    is_complex = rows.dtype.kind == "c"
    if rows.ndim != 2 or len(rows) not in ((1, 2) if is_complex else (1, 2, 4)):
        raise InputError(
            f"wrong shape {array.shape} for {'complex' if is_complex else 'real'} samples: expected "
            "1 or 2 complex polarizations, or real channels I, Q or XI, XQ, YI, YQ"
        )
    with np.errstate(over="ignore"):  # reported below, as infinite
        if is_complex or len(rows) == 1:
            field = np.ascontiguousarray(rows, dtype=np.complex64)
        else:
            field = np.empty((len(rows) // 2, rows.shape[1]), np.complex64)
            field.real, field.imag = rows[0::2], rows[1::2]
    # A sum is the quickest test, but may overflow, so it only raises the suspicion.
    is_suspect = not np.isfinite(np.einsum("ij->", field.view(np.float32)))
    if is_suspect and (bad := np.flatnonzero(~np.isfinite(field).all(axis=0))).size:
        raise InputError(f"the record holds NaN or infinite values: {bad.size}, the first at sample {bad[0]}")
    return field
