"""A second core for the first analysis on a machine, most of which is compilation.

numba compiles one kernel at a time, in the order of their use. So while this process compiles the receiver,
another compiles what measures its symbols, into the cache that both share.
"""

import logging
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path


def python_command(module: str, function: str) -> list[str]:
    """Calls one of our functions in a new process. -P keeps a lab's own `drivers` from shadowing ours."""
    code = f"import sys; sys.path.append(sys.argv[1]); from {module} import {function}; {function}()"
    return [sys.executable, "-P", "-c", code, str(Path(__file__).resolve().parents[2])]


@contextmanager
def head_start() -> Iterator[None]:
    """Start the other process once the receiver says that it is compiling, and wait for it at the end."""

    def notice(record: logging.LogRecord) -> bool:
        if record.getMessage().startswith("Compiling"):
            command = python_command(__name__, compile_measures.__name__)
            quiet = subprocess.DEVNULL  # whatever fails there, fails here too
            stack.enter_context(subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet))
        return True

    logger = logging.getLogger("analyzer")
    with ExitStack() as stack:
        logger.addFilter(notice)
        stack.callback(logger.removeFilter, notice)
        yield


def compile_measures() -> None:
    """About half of the work, each part done before the other process comes to need it."""
    import gc

    gc.disable()  # a sixth of the time, in a process that is about to end
    import numpy as np

    from analyzer.counting.alphabet import gray_alphabet
    from analyzer.counting.theory import expected
    from analyzer.dsp.template import learn
    from analyzer.measure.likelihood import fit_formats
    from analyzer.modulation import CONSTELLATIONS
    from analyzer.render import amplitude_histogram

    points, rng = CONSTELLATIONS["QPSK"], np.random.default_rng(0)
    rows = (rng.choice(points, 1000) + rng.normal(0, 0.1, 2000).view(complex)).astype(np.complex64)[None]
    learn(rows, 4).errors(rows)
    for measure in (amplitude_histogram, fit_formats):
        measure(rows)
    expected(gray_alphabet(points), np.full(len(points), 1 / len(points)), 0.01)
