"""Text to vector, with an ONNX sentence model. One instance serves every thread."""

import math
import mmap
import os
import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bridged.embedding import thesaurus, token_table
from bridged.embedding.arrays import Floats
from bridged.embedding.model_files import ModelError, ModelFiles, assets_folder, is_folder
from bridged.embedding.profile import PROBES, Profile
from bridged.host.config import Model
from bridged.host.foreground import Foreground

_UNKNOWN_TOKENS = ("[UNK]", "<unk>")
_OTHER_SCRIPT = re.compile(r"[^\W\d_a-zA-Z\u00c0-\u024f]")
_LATIN_WORD = re.compile(r"[a-zA-Z\u00c0-\u024f]+")
_CHARACTERS_PER_WORD = 2.5  # in the scripts that have no spaces


@dataclass(frozen=True, slots=True)
class Embedding:
    vector: Floats  # of length 1
    trust: float  # the share of the text that the model can read
    model: str
    profile: Profile


class Embedder:
    def __init__(self, settings: Model, files: ModelFiles, *spare_folders: Path) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read as the library loads; its API's switch comes too late
        import onnxruntime
        import tokenizers

        # Left out on purpose: transformer fusions make a call 4 to 15% slower, a cached graph saves only 40 ms of
        # loading, and the approximate GELU saves 3% but changes the vectors.
        options = onnxruntime.SessionOptions()
        # Each call runs on its caller's thread. Thread pools spin between queries, and the arena never shrinks.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.log_severity_level = 4
        self.settings = settings
        self._run_options = onnxruntime.RunOptions
        recipe = (
            settings.name,
            files.checksum[:16],
            settings.max_tokens,
            settings.pooling,
            repr(settings.passage_prefix),
        )
        self.key = " ".join(map(str, recipe))  # vectors made under different keys are never compared
        try:
            tokenizer = tokenizers.Tokenizer.from_file(str(files.tokenizer))
            tokenizer.padding = tokenizer.truncation = None  # the file says 128, the model's own settings 256
            self._tokenizer = tokenizer.compile()
            self.thesaurus = thesaurus.load(files, self._tokenizer.get_vocab, [assets_folder(), *spare_folders])
            # Half of the model is this table, and a text needs a few rows of it, so it is left in the file. The hub's
            # files never change, but one in the user's folder may be overwritten while we run.
            self._table = None if is_folder(settings) else token_table.find(files.model)
            if self._table and self._table.rows.flags.aligned:
                self._rows = onnxruntime.OrtValue.ortvalue_from_numpy(self._table.rows)  # the session only borrows it
                options.add_initializer(self._table.name, self._rows)
            self._session = onnxruntime.InferenceSession(files.model, options, providers=["CPUExecutionProvider"])
            self._inputs = [declared.name for declared in self._session.get_inputs()]
            self._output = [self._session.get_outputs()[0].name]
            self._opening, *self._closing = self._tokenizer.encode("").ids
            self._unknown = next((id for id in map(self._tokenizer.token_to_id, _UNKNOWN_TOKENS) if id is not None), -1)
            self.dimension = len(self.embed("probe"))
        except Exception as error:  # neither library has an error class of its own to catch
            raise ModelError(f"{files.model} or its tokenizer can't be loaded: {error}") from None
        if settings.dimension not in (None, self.dimension):
            raise ModelError(
                f"its vectors have {self.dimension} dimensions, and model.dimension says {settings.dimension}"
            )
        self._reads_other_scripts = self._unknown not in self.tokens("検索 设置 確認")
        self._prefixes = self.tokens(settings.query_prefix)
        self.profile = Profile()
        if settings.name != Model().name:
            self.profile = self._measure()

    def rest(self) -> None:
        """Leaves the rows that have been read to the system's page cache."""
        if self._table:
            self._table.mapping.madvise(mmap.MADV_DONTNEED)

    def embed(self, text: str, options: Any = None) -> Floats:
        """A passage's vector."""
        return self._pooled(self.tokens(self.settings.passage_prefix), self.tokens(text), None, options)

    def embed_behind(self, foreground: Foreground, text: str) -> Floats:
        """A passage holds a core for as long as a search takes, so it is dropped for a request, but only once."""
        options = self._run_options()
        options.log_severity_level = 4
        try:
            with foreground.interrupting(partial(setattr, options, "terminate", True)):
                return self.embed(text, options)
        except Exception:
            if not options.terminate:
                raise
        foreground.give_way()
        return self.embed(text)

    def embed_query(self, text: str, max_windows: int = 1, tokens: list[int] | None = None) -> Embedding:
        ids = self.tokens(text) if tokens is None else tokens
        trust = 1 - ids.count(self._unknown) / max(len(ids), 1)
        if not (self._reads_other_scripts or text.isascii()):
            # An English model knows some kana and Cyrillic as letters, and finds any two such texts alike.
            latin, other = len(_LATIN_WORD.findall(text)), len(_OTHER_SCRIPT.findall(text)) / _CHARACTERS_PER_WORD
            trust = min(trust, latin / (latin + other) if other else 1)
        return Embedding(self._pooled(self._prefixes, ids, max_windows), trust, self.key, self.profile)

    def _measure(self) -> Profile:
        questions = np.array([self.embed_query(question).vector for question in PROBES])
        cosines = questions @ np.array([self.embed(answer) for answer in PROBES.values()]).T
        return Profile(float(cosines[~np.eye(len(cosines), dtype=bool)].mean()), float(cosines.diagonal().mean()))

    def tokens(self, text: str) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids
        return ids

    def _pooled(self, prefix: list[int], ids: list[int], max_windows: int | None, options: Any = None) -> Floats:
        """A text that overflows the model's window is split evenly, and its windows are averaged.

        Texts go through one at a time: an int8 vector would change with its neighbours in a batch.
        """
        room = max(self.settings.max_tokens - 1 - len(self._closing) - len(prefix), 8)
        count = max(1, math.ceil(len(ids) / room))
        size = math.ceil(len(ids) / count)
        windows = [ids[i * size : (i + 1) * size] for i in range(count)]
        if max_windows and count > max_windows:
            windows = windows[: max_windows - 1] + windows[-1:]
        vector = self._run(prefix + windows[0], options)
        for window in windows[1:]:
            vector += self._run(prefix + window, options)
        unit: Floats = vector / np.sqrt(vector @ vector)
        return unit

    def _run(self, window: list[int], options: Any) -> Floats:
        ids = np.array([[self._opening, *window, *self._closing]], np.int64)
        fed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        [[output]] = self._session.run(self._output, {name: fed[name] for name in self._inputs}, options)
        tokens = np.atleast_2d(output).astype(np.float32, copy=False)  # a model may have pooled them itself
        pooled: Floats = tokens[0].copy() if self.settings.pooling == "cls" else tokens.sum(axis=0)
        return pooled
