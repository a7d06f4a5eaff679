"""Text to vector, with an ONNX sentence model. One instance serves every thread."""

import math
import os
from dataclasses import dataclass

import numpy as np

from bridged.config import Model
from bridged.store.catalog import Floats
from bridged.store.model_files import ModelError, ModelFiles

_UNKNOWN_TOKENS = ("[UNK]", "<unk>")


@dataclass(frozen=True, slots=True)
class Embedding:
    vector: Floats  # of length 1
    known: float  # the share of the text's tokens that the model has in its vocabulary


class Embedder:
    def __init__(self, settings: Model, files: ModelFiles) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read as the library loads; its API's switch comes too late
        import onnxruntime
        import tokenizers

        options = onnxruntime.SessionOptions()
        # Each call runs on its caller's thread. Thread pools spin between queries, and the arena never shrinks.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.log_severity_level = 4
        self.settings = settings
        self.key = f"{settings.name} {files.checksum[:16]} {settings.max_tokens}"
        try:
            tokenizer = tokenizers.Tokenizer.from_file(str(files.tokenizer))
            tokenizer.padding = tokenizer.truncation = None  # the file says 128, the model's own settings 256
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(files.model, options, providers=["CPUExecutionProvider"])
            self._inputs = [declared.name for declared in self._session.get_inputs()]
            self._output = [self._session.get_outputs()[0].name]
            self._opening, *self._closing = self._tokenizer.encode("").ids
            self._unknown = next((id for id in map(self._tokenizer.token_to_id, _UNKNOWN_TOKENS) if id is not None), -1)
            self.dimension = len(self.embed("probe").vector)
        except Exception as error:  # neither library has an error class of its own to catch
            raise ModelError(f"{files.model} or its tokenizer can't be loaded: {error}") from None

    def embed(self, text: str, max_windows: int | None = None) -> Embedding:
        """A text that overflows the model's window is split evenly, and its windows are averaged.

        Texts go through one at a time: an int8 vector would change with its neighbours in a batch.
        """
        ids = self._tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids
        count = max(1, math.ceil(len(ids) / (self.settings.max_tokens - 1 - len(self._closing))))
        size = math.ceil(len(ids) / count)
        windows = [ids[i * size : (i + 1) * size] for i in range(count)]
        if max_windows and count > max_windows:
            windows = windows[: max_windows - 1] + windows[-1:]
        vector = self._run(windows[0])
        for window in windows[1:]:
            vector += self._run(window)
        return Embedding(vector / np.sqrt(vector @ vector), 1 - ids.count(self._unknown) / max(len(ids), 1))

    def _run(self, window: list[int]) -> Floats:
        ids = np.array([[self._opening, *window, *self._closing]], np.int64)
        fed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        [tokens] = self._session.run(self._output, {name: fed[name] for name in self._inputs})
        pooled: Floats = tokens[0].sum(axis=0)
        return pooled
