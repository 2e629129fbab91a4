"""Damaged input for every parser: `python -m benchmarks.fuzz [--count N] [--seed N] [--only REGEX] [FILE...]`.

Only our own one-line errors may come out. Another exception, a warning, a crash, a hang, or over 512 MiB of new
memory (capped on Linux only) is a failure. Each FILE, such as one from a scope, is damaged as well.
"""

import argparse
import multiprocessing
import random
import re
import struct
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from analyzer.errors import ConstelError
from benchmarks.fuzz_targets import Target, targets

MEMORY_BYTES = 512 * 2**20
_START_S = 300.0
_LONGEST_MESSAGE = 1000

_NUMBER = rb"[-+]?\d+(?:\.\d*)?(?:[eE][-+]?\d+)?"
_NUMBERS = (b"0", b"-1", b"0.5", b"-0.0", b"255", b"2147483648", b"1e12", b"1e37", b"1e308", b"-1e308", b"1e999",
            b"1e-37", b"1e-320", b"nan", b"inf", b"9" * 400, b"9" * 5000, b"")  # fmt: skip
_VALUES = (
    b"null",
    b"true",
    b"[]",
    b"{}",
    b'""',
    b'"x"',
    b"[[1]]",
    b'{"a": 1}',
    b"NaN",
    b"[" * 2000,
    b"1979-05-27",
)
_PACKED = [
    *(
        struct.pack(f"{order}I", each)
        for order in "<>"
        for each in (0, 1, 255, 2**16, 2**28, 2**31 - 1, 2**32 - 1)
    ),
    *(
        struct.pack(layout, each)
        for layout in ("<f", "<d")
        for each in (float("nan"), float("inf"), 1e-44, -3e38)
    ),
    struct.pack("<d", 1e308),
    struct.pack("<d", 1e-320),
]


@dataclass(frozen=True)
class Outcome:
    """``kind`` is ``accepted``, ``refused``, or the failure in words."""

    target: str
    seed: int
    kind: str

    @property
    def is_failure(self) -> bool:
        return self.kind not in ("accepted", "refused")


def damage(data: bytes, seed: int) -> bytes:
    rng = random.Random(seed)
    for _ in range(rng.choice((1, 1, 1, 2, 3, 8))):
        # Headers are at the start, and matter most.
        at = int(len(data) * rng.random() ** rng.choice((1, 1, 4)))
        span, way = rng.choice((1, 2, 4, 16, 200)), rng.randrange(12 if data[:200].isascii() else 8)
        if way < 3:
            new, span = rng.randbytes(1) if way else bytes([rng.randrange(20)]), 1
        elif way < 5:
            new = rng.choice(_PACKED)
            at, span = at - at % rng.choice((1, 4, len(new))), len(new)
        elif way == 5:
            new, span = b"", rng.choice((span, len(data)))
        elif way == 6:
            new, span = (data[at : at + span] * rng.choice((1, 30, 60_000)))[:60_000], 0
        elif way == 7:
            new, span = bytes([rng.choice(b"\"',;:\n\r\t #[]{}=\\\0\xff")]), rng.randrange(2)
        else:
            pattern, choices = (_NUMBER, _NUMBERS) if way < 11 else (rb'"[^"]*"(?!:)|' + _NUMBER, _VALUES)
            found = re.compile(pattern).search(data, data.rfind(b" ", max(at - 12, 0), at) + 1 or at)
            if found is None:
                continue
            at, span, new = found.start(), len(found[0]), rng.choice(choices)
        data = data[:at] + new + data[at + span :]
    return data


def attempt(target: Target, seed: int) -> str:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        try:
            target(partial(damage, seed=seed))
            kind = "accepted"
        except ConstelError as error:
            text, kind = str(error), "refused"
            if isinstance(error.__context__, MemoryError):
                kind = "a huge allocation"
            elif len(text.splitlines()) != 1 or len(text) > _LONGEST_MESSAGE:
                kind = f"a message that is not one short line: {text[-40:]!a}"
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            return f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}"
    for each in caught:
        if not issubclass(each.category, DeprecationWarning | ResourceWarning):  # which users do not see
            return f"{each.category.__name__} at {Path(each.filename).name}:{each.lineno}"
    return kind


def _cap_memory() -> None:
    if sys.platform == "linux":
        import resource

        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(
            resource.RLIMIT_AS, (used + MEMORY_BYTES, resource.getrlimit(resource.RLIMIT_AS)[1])
        )


def _serve(pipe, folder: Path, only: str, files: Sequence[Path]) -> None:
    chosen = {name: each for name, each in targets(folder, files).items() if re.search(only, name)}
    for target in chosen.values():
        target(lambda data: data)  # whole input must be accepted; this also loads its libraries
    _cap_memory()
    pipe.send(list(chosen))
    while True:
        name, seed = pipe.recv()
        pipe.send(attempt(chosen[name], seed))


class _Worker:
    """A process of its own, so that a crash or a hang is one more outcome."""

    def __init__(self, scratch: str, only: str, files: Sequence[Path]) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        folder = Path(tempfile.mkdtemp(dir=scratch))
        self._process = context.Process(target=_serve, args=(theirs, folder, only, files), daemon=True)
        self._process.start()
        theirs.close()
        if not self._pipe.poll(_START_S):
            raise TimeoutError("the fuzzing process did not start")
        self.names: list[str] = self._pipe.recv()

    def attempt(self, name: str, seed: int, hang_s: float) -> str:
        self._pipe.send((name, seed))
        try:
            return self._pipe.recv() if self._pipe.poll(hang_s) else "a hang"
        except EOFError, OSError:
            return "a crash"

    def close(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


def fuzz(seeds: range, only: str = "", files: Sequence[Path] = (), hang_s: float = 60.0) -> Iterator[Outcome]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        worker = _Worker(scratch, only, files)
        try:
            for name in worker.names:
                for seed in seeds:
                    yield (outcome := Outcome(name, seed, worker.attempt(name, seed, hang_s)))
                    if outcome.kind in ("a hang", "a crash"):
                        worker.close()
                        worker = _Worker(scratch, only, files)
        finally:
            worker.close()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--count", type=int, default=1000, help="of inputs for each parser")
    parser.add_argument("--seed", type=int, default=0, help="of the first")
    parser.add_argument("--only", default="", help="the parsers whose names match")
    given = parser.parse_args()
    totals, failures = Counter(), {}
    for each in fuzz(range(given.seed, given.seed + given.count), given.only, given.files, hang_s=5.0):
        totals["failed" if each.is_failure else each.kind] += 1
        if each.is_failure:
            failures.setdefault((each.target, each.kind), []).append(each.seed)
    for (name, kind), seeds in failures.items():
        print(f"{name}: {kind}, {len(seeds)} times, first with --seed {seeds[0]}")
    print(", ".join(f"{totals[kind]} {kind}" for kind in ("accepted", "refused", "failed")))
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main())
