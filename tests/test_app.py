import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from sim_backend.link import Link
from sim_backend.simulate import simulate

ROOT = Path(__file__).resolve().parents[1]


def test_help_loads_no_heavy_library():
    code = "import sys, app; print(sorted({'numpy', 'numba', 'PySide6', 'torch'} & set(sys.modules)))"
    assert (
        subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True).stdout
        == "[]\n"
    )


def test_analysis_works_beside_a_labs_own_models_and_drivers(tmp_path):
    for name in ("models", "drivers"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('the lab module was imported')")
    np.savez(
        tmp_path / "shot.npz", samples=simulate(Link(symbol_count=4096)).capture.samples, sample_rate_hz=80e9
    )
    code = "import analyzer, json; print(json.dumps(analyzer.analyze(analyzer.read('shot.npz')).to_dict()))"
    result = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert json.loads(result.stdout)["format"] == "16QAM"
