"""Asks a local model of natural language inference, in ONNX form, whether two lessons contradict each other."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from bardo_models.chat import ModelFailed

_SURE = 0.9


class _Model:
    def __init__(self, name: str) -> None:
        from bardo_models.onnx_model import OnnxModel

        self._model = OnnxModel(name, "config.json")
        labels = json.loads(Path(self._model.files["config.json"]).read_bytes())["id2label"]
        (self._contradiction,) = (int(n) for n, label in labels.items() if label.casefold() == "contradiction")

    def contradiction(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        import numpy as np

        logits, _ = self._model.run([self._model.encode(*pair) for pair in pairs])
        weights = np.exp(logits - logits.max(axis=1, keepdims=True))
        return list(weights[:, self._contradiction] / weights.sum(axis=1))


@cache
def _loaded(name: str) -> _Model | str:
    """A failure is kept too, so that a machine without a network waits only once."""
    try:
        return _Model(name)
    except ImportError:
        return "an inference model needs the `embeddings` extra"
    except Exception as error:  # onnxruntime, tokenizers and the hub share no narrower class.
        return f"the model {name!r} could not be loaded: {str(error).strip().partition(chr(10))[0][:200]}"


def contradicted(name: str, new: str, olds: Sequence[str]) -> list[int]:
    """Each must contradict the other. Such models see a contradiction in one direction far too readily."""
    if isinstance(model := _loaded(name), str):
        raise ModelFailed(model)
    chances = model.contradiction([pair for old in olds for pair in ((old, new), (new, old))])
    return [index for index in range(len(olds)) if min(chances[2 * index : 2 * index + 2]) >= _SURE]
