import logging
import subprocess
import sys

from analyzer.cli import head_start as module

SIGNATURES = """
import gc, numba
def signatures():
    kernels = [each for each in gc.get_objects() if isinstance(each, numba.core.dispatcher.Dispatcher)]
    ours = [each for each in kernels if each.py_func.__module__.startswith("analyzer.")]
    return {(each.py_func.__module__, each.__name__, types) for each in ours for types in each.signatures}

import analyzer
from analyzer.cli.head_start import compile_measures
from sim_backend.link import Link
from sim_backend.simulate import simulate

analyzer.analyze(simulate(Link(symbol_count=4096)).capture)
needed = signatures()
compile_measures()
print(len(needed) > 0, signatures() - needed)
"""


def test_the_other_process_compiles_only_what_an_analysis_needs():
    result = subprocess.run([sys.executable, "-c", SIGNATURES], capture_output=True, text=True, check=True)
    assert result.stdout == "True set()\n"


def test_it_starts_only_when_kernels_are_compiled_and_is_waited_for(monkeypatch, tmp_path):
    mark, logger = tmp_path / "started", logging.getLogger("analyzer")
    command = [sys.executable, "-c", "import sys; open(sys.argv[1], 'x')", str(mark)]
    monkeypatch.setattr(module, "python_command", lambda *_: command)
    with module.head_start():
        logger.warning("Something else")
    assert not mark.exists()
    with module.head_start():
        logger.warning("Compiling the receiver's kernels.")
    assert mark.exists()
    assert not logger.filters
