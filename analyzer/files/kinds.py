"""Which reader opens a file. Each is imported only when its kind of file turns up."""

from importlib import import_module
from pathlib import Path

from analyzer.errors import InputError
from analyzer.files.channel import Contents, check_size, naming

_TEXT = ("text", "read_text")
_SIGMF = ("sigmf_io", "read_recording")
READERS = {
    ".npz": ("numpy_io", "read_npz"),
    ".npy": ("numpy_io", "read_npy"),
    ".mat": ("matlab", "read_mat"),
    ".h5": ("hdf5", "read_h5"),
    ".hdf5": ("hdf5", "read_h5"),
    ".wfm": ("tektronix_wfm", "read_wfm"),
    ".isf": ("tektronix_isf", "read_isf"),
    ".bin": ("keysight_bin", "read_bin"),
    ".trc": ("lecroy_trc", "read_trc"),
    ".sigmf": _SIGMF,
    ".sigmf-meta": _SIGMF,
    ".sigmf-data": _SIGMF,
    ".csv": _TEXT,
    ".tsv": _TEXT,
    ".txt": _TEXT,
    ".dat": _TEXT,
}


def is_text(path: Path) -> bool:
    return READERS.get(path.suffix.lower()) == _TEXT and path.is_file()


def open_file(path: Path) -> Contents:
    """All the channels of one waveform file."""
    with naming(path):
        if path.is_dir():
            raise InputError("it is a folder, not a file")
        size_bytes = path.stat().st_size
        if path.suffix.lower() not in READERS:
            raise InputError(f"this kind of file is not known; those read are {', '.join(READERS)}")
        if not size_bytes:
            raise InputError("the file is empty")
        check_size(size_bytes)
    module, name = READERS[path.suffix.lower()]
    reader = getattr(
        import_module(f"analyzer.files.{module}"), name
    )  # a missing library is no fault of the file
    with naming(path):
        return reader(path)
