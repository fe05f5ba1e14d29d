"""A sentence-transformers model in ONNX form, with mean pooling."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import NDArray
from tokenizers import Tokenizer, Truncation

_FILES = ("tokenizer.json", "onnx/model.onnx")
_MAX_TOKENS = 256
_BATCH = 32


class OnnxEmbedder:
    def __init__(self, name: str) -> None:
        self.name = name
        tokenizer, model = _files(name)
        loaded = Tokenizer.from_file(tokenizer)
        loaded.truncation, loaded.padding = Truncation(max_length=_MAX_TOKENS), None
        self._tokenizer = loaded.compile()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # Idle threads would otherwise spin, on cores that the services need.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        self._inputs = [wanted.name for wanted in self._session.get_inputs()]
        # This also shows at once whether the model is of the right kind.
        self._width = self._pooled([self._tokenizer.encode("width").ids]).shape[1]

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        # The tokenizer refuses lone surrogates.
        ids = [self._tokenizer.encode(text.encode(errors="replace").decode()).ids for text in texts]
        # Texts of like length share a batch, so that little of it is padding.
        order = sorted(range(len(ids)), key=lambda row: len(ids[row]))
        vectors = np.empty((len(ids), self._width), np.float32)
        for start in range(0, len(order), _BATCH):
            rows = order[start : start + _BATCH]
            vectors[rows] = self._pooled([ids[row] for row in rows])
        return vectors

    def _pooled(self, texts: list[list[int]]) -> NDArray[np.float32]:
        ids = np.zeros((len(texts), max(map(len, texts))), np.int64)
        mask = np.zeros_like(ids)
        for row, text in enumerate(texts):
            ids[row, : len(text)], mask[row, : len(text)] = text, 1
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
        sums = np.einsum("btw,bt->bw", states, mask.astype(np.float32))
        return np.asarray(sums / np.maximum(np.linalg.norm(sums, axis=1, keepdims=True), 1e-12), np.float32)


def _files(name: str) -> list[str]:
    folder = Path(name).expanduser()
    if not (folder.is_dir() or folder.is_absolute() or name.startswith(".")):
        return _from_hub(name)
    tokenizer, nested = (folder / file for file in _FILES)
    model = nested if nested.is_file() else folder / nested.name
    if not (tokenizer.is_file() and model.is_file()):
        raise FileNotFoundError("the folder must hold tokenizer.json, and model.onnx or onnx/model.onnx")
    return [str(tokenizer), str(model)]


def _from_hub(name: str) -> list[str]:
    import huggingface_hub as hub

    cached = [path for file in _FILES if isinstance(path := hub.try_to_load_from_cache(name, file), str)]
    if len(cached) == len(_FILES):
        return cached
    # A download retries for a long time when there is no network. This one request does not.
    hub.get_hf_file_metadata(hub.hf_hub_url(name, _FILES[0]), timeout=float(os.getenv("HF_HUB_ETAG_TIMEOUT", "3")))
    return [str(hub.hf_hub_download(name, file)) for file in _FILES]
