"""Writing files so that nothing is half replaced, and so that text stays text in a spreadsheet."""

import csv
import io
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

BOM = "\ufeff"  # tells Excel that a CSV file is UTF-8

_FORMULA_MARKS = ("=", "+", "-", "@", "\t", "\r", "\n", "'")


@contextmanager
def replacing(path: Path | str) -> Iterator[IO[bytes]]:
    """A file that is there already is replaced only by a whole new one."""
    target = Path(path)
    partial = target.with_name(f".{target.name}.partial")
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, f"cannot write it ({error.strerror})", str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def save_text(path: Path | str, text: str) -> None:
    with replacing(path) as file:
        file.write(encoded(text))


def encoded(text: str) -> bytes:
    return text.encode("utf-8", "backslashreplace")  # a file's name need not be Unicode


def csv_line(values: Iterable[Any]) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe before it. The rest is JSON."""
    line = io.StringIO()
    csv.writer(line).writerow(map(_cell, values))
    return line.getvalue()


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return f"'{value}" if value.lstrip(" ").startswith(_FORMULA_MARKS) else value
    return "" if value is None else json.dumps(value)
