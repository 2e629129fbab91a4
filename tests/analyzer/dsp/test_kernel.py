import subprocess
import sys

SCRIPT = """
import numba
import numpy as np
from analyzer.dsp.kernel import kernel

def square(values):
    for k in range(len(values)):
        values[k] *= values[k]

for compiled in (numba.njit(square, error_model="numpy"), kernel(square)):
    compiled(np.ones(4, np.complex64))
    print("fcmp" in compiled.inspect_llvm(compiled.signatures[0]))
"""


def test_a_kernel_does_not_inherit_the_nan_checks_of_code_compiled_before_it(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(SCRIPT)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["True", "False"]
