"""Networks with their cards, run by ONNX Runtime."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from analyzer.dsp.kernel import Real
from analyzer.errors import InputError

#: By path, since a lab's own `models` module would shadow the package.
MODELS_FOLDER = Path(__file__).resolve().parent.parent / "models"
CARD_FORMAT_VERSION = 1
MAX_BYTES = 64 << 20
UNKNOWN = "unknown"


class Network:
    """An ONNX file and the JSON card beside it, which names its classes."""

    def __init__(self, path: Path) -> None:
        self.weights, self.card = _read(path), _read_card(path)
        if self.card.get("sha256") != hashlib.sha256(self.weights).hexdigest():
            raise InputError(f"{path} is damaged, or does not belong to its card")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # these networks are done before a pool of threads wakes
        options.log_severity_level = 4  # failures come as exceptions too
        try:
            self._session = onnxruntime.InferenceSession(
                self.weights, options, providers=["CPUExecutionProvider"]
            )
        except Exception:  # ONNX Runtime's errors share no narrower base
            raise InputError(f"{path} is not an ONNX file that this release can run") from None
        self._inputs = {each.name: each.shape for each in self._session.get_inputs()}

    @property
    def view_shape(self) -> tuple[int, ...]:
        return tuple(self._inputs["view"][1:])

    def run(self, view: Real, symbol_count: int) -> dict[str, dict[str, float]]:
        """Each output, by class: ``snr_db`` should the signal be of that format, and perhaps ``probability``."""
        names = [each.name for each in self._session.get_outputs() if each.name != "feature_maps"]
        return {
            name: dict(zip(self.card["classes"], values[0].tolist(), strict=False))
            for name, values in zip(names, self._outputs(names, view, symbol_count), strict=True)
        }

    def output(self, name: str, view: np.ndarray, symbol_count: int = 1) -> Real:
        """One output, as the network gives it."""
        return self._outputs([name], view, symbol_count)[0][0]

    def feature_maps(self, view: Real) -> Real:
        """The CNN's first layer, by map, row and column, over one quadrant of the picture."""
        return self.output("feature_maps", view)

    def _outputs(self, names: list[str], view: np.ndarray, symbol_count: int) -> list[Real]:
        inputs = {
            "view": np.ascontiguousarray(view[None], np.float32),
            "symbol_count": np.array([symbol_count], np.float32),
        }
        return self._session.run(names, {name: inputs[name] for name in self._inputs})


@cache
def shipped(name: str) -> Network:
    return Network(MODELS_FOLDER / f"{name}.onnx")


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB for a model")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _read_card(path: Path) -> dict[str, Any]:
    card_path = path.with_suffix(".json")
    if not card_path.is_file():
        raise InputError(f"{path} has no card: keep {card_path.name} beside it")
    text = _read(card_path)
    try:
        card = json.loads(text)
    except ValueError, RecursionError:
        card = None
    if not isinstance(card, dict):
        raise InputError(f"{card_path}, the card of {path.name}, is damaged")
    if card.get("format_version") != CARD_FORMAT_VERSION:
        raise InputError(f"the card of {path} has a format version that this release does not know")
    return card
