"""The shipped networks, run by ONNX Runtime."""

import hashlib
import json
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from analyzer.dsp.kernel import Real
from analyzer.errors import InputError

#: By path, since a lab's own `models` module would shadow the package.
MODELS_FOLDER = Path(__file__).resolve().parent.parent / "models"
CARD_FORMAT_VERSION = 1
UNKNOWN = "unknown"


class Network:
    """An ONNX file and the JSON card beside it, which names its classes."""

    def __init__(self, path: Path) -> None:
        try:
            weights = path.read_bytes()
            self.card = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
        except (OSError, ValueError) as error:
            raise InputError(f"cannot load the network {path.name} with its card: {error}") from None
        if self.card.get("format_version") != CARD_FORMAT_VERSION:
            raise InputError(f"the card of {path.name} has a format version that this release does not know")
        if self.card.get("sha256") != hashlib.sha256(weights).hexdigest():
            raise InputError(f"{path.name} is damaged, or does not belong to its card")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # these networks are done before a pool of threads wakes
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])

    def run(self, view: Real, symbol_count: int) -> dict[str, dict[str, float]]:
        """Each output, by class: ``snr_db`` should the signal be of that format, and perhaps ``probability``."""
        names = [each.name for each in self._session.get_outputs() if each.name != "feature_maps"]
        return {
            name: dict(zip(self.card["classes"], values[0].tolist(), strict=False))
            for name, values in zip(names, self._outputs(names, view, symbol_count), strict=True)
        }

    def feature_maps(self, view: Real) -> Real:
        """The CNN's first layer, by map, row and column, over one quadrant of the picture."""
        return self._outputs(["feature_maps"], view, 1)[0][0]

    def _outputs(self, names: list[str], view: Real, symbol_count: int) -> list[Real]:
        view = np.ascontiguousarray(view[None], np.float32)
        return self._session.run(names, {"view": view, "symbol_count": np.array([symbol_count], np.float32)})


@cache
def shipped(name: str) -> Network:
    return Network(MODELS_FOLDER / f"{name}.onnx")
