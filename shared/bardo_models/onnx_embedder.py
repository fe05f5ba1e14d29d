"""A sentence-transformers model in ONNX form, with mean pooling."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bardo_models.onnx_model import OnnxModel

_BATCH = 32


class OnnxEmbedder:
    def __init__(self, name: str) -> None:
        self.name = name
        self._model = OnnxModel(name)
        # This also shows at once whether the model is of the right kind.
        self._width = self._pooled([self._model.encode("width")]).shape[1]
        # A model of English knows a long English word whole, and must spell out a common Russian one.
        pieces = [len(self._model.encode(word)[0]) for word in ("a", "announcement", "правительство")]
        self.english_only = pieces[1] == pieces[0] and pieces[2] > pieces[0] + 6

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        encoded = [self._model.encode(text) for text in texts]
        # Texts of like length share a batch, so that little of it is padding.
        order = sorted(range(len(encoded)), key=lambda row: len(encoded[row][0]))
        vectors = np.empty((len(encoded), self._width), np.float32)
        for start in range(0, len(order), _BATCH):
            rows = order[start : start + _BATCH]
            vectors[rows] = self._pooled([encoded[row] for row in rows])
        return vectors

    def _pooled(self, rows: list[tuple[list[int], list[int]]]) -> NDArray[np.float32]:
        states, mask = self._model.run(rows)
        sums = np.einsum("btw,bt->bw", states, mask.astype(np.float32))
        return np.asarray(sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12), np.float32)
