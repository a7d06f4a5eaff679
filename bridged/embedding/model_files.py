"""Finds the model's files, in a folder or in the Hugging Face cache.

Run as a module, this downloads them. The daemon does that in a child process, so it never imports the hub's client
(16 MB), opens no network connection itself, and can stop in the middle.
"""

import hashlib
import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bridged.host import environment
from bridged.host.config import Model

TOKENIZER = "tokenizer.json"
_DEFAULT = Model()
_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_DEFAULT_SHA256 = {
    _DEFAULT.file: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
    TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
}


class ModelError(Exception):
    pass


@dataclass(frozen=True)
class ModelFiles:
    model: Path
    tokenizer: Path
    checksum: str


def is_folder(model: Model) -> bool:
    return model.name.startswith(("/", "~"))


def revision(model: Model) -> str:
    return model.revision or (_DEFAULT_REVISION if model.name == _DEFAULT.name else "main")


def _cache(name: str, *variables: str) -> Path:
    """Where huggingface_hub would put it."""
    home = environment.folder("HF_HOME") or Path(environment.folder("XDG_CACHE_HOME") or "~/.cache", "huggingface")
    return Path(next(filter(None, map(environment.folder, variables)), Path(home, name))).expanduser()


def _hub_cache() -> Path:
    return _cache("hub", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE")


def assets_folder() -> Path:
    """Where the Hugging Face cache keeps what a library derives from a model."""
    return _cache("assets", "HF_ASSETS_CACHE", "HUGGINGFACE_ASSETS_CACHE") / "bridged"


def _folder(model: Model) -> Path:
    if is_folder(model):
        return Path(model.name).expanduser()
    repository = _hub_cache() / f"models--{model.name.replace('/', '--')}"
    reference = repository / "refs" / revision(model)
    return repository / "snapshots" / (reference.read_text().strip() if reference.is_file() else revision(model))


def find(model: Model) -> ModelFiles:
    folder = _folder(model)
    sums = []
    for name in (model.file, TOKENIZER):
        try:
            with open(folder / name, "rb") as file:
                sums.append(hashlib.file_digest(file, "sha256").hexdigest())
        except OSError as error:
            raise ModelError(f"{folder / name} can't be read: {error.strerror}") from None
        if revision(model) == _DEFAULT_REVISION and _DEFAULT_SHA256.get(name, sums[-1]) != sums[-1]:
            raise ModelError(f"{folder / name} is damaged: its checksum is wrong")
    return ModelFiles(folder / model.file, folder / TOKENIZER, hashlib.sha256(" ".join(sums).encode()).hexdigest())


def download_command(model: Model) -> list[str]:
    """The child prints one JSON line for each step of progress, {"done", "total"}, and {"error"} if it fails."""
    return [sys.executable, "-P", "-m", __name__, model.name, revision(model), model.file]


def _download(name: str, revision: str, file: str) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
    from tqdm import tqdm

    class Progress(tqdm):  # type: ignore[misc]
        def __init__(self, *args: Any, **options: Any) -> None:
            options.pop("name", None)
            # Every chunk, or the last ones before a stall would go unreported.
            super().__init__(*args, **options | {"disable": False, "mininterval": 0, "miniters": 1})

        def display(self, *_: object, **__: object) -> None:
            print(json.dumps({"done": int(self.n), "total": int(self.total or 0)}), flush=True)

    constants.DOWNLOAD_CHUNK_SIZE = 1 << 18  # progress is reported once a chunk, and the default is half the model
    token = False if name == _DEFAULT.name else None  # the user's own goes only to a model that they chose
    # This fails at once offline, where a download retries.
    get_hf_file_metadata(hf_hub_url(name, file, revision=revision), token=token)
    folder = _folder(Model(name=name, revision=revision))
    for wanted in (TOKENIZER, file):
        # We are only run when the files did not load, so any that are there are suspect.
        hf_hub_download(
            name,
            wanted,
            revision=revision,
            cache_dir=_hub_cache(),
            token=token,
            force_download=(folder / wanted).exists(),
            tqdm_class=Progress,
        )


if __name__ == "__main__":
    try:
        _download(*sys.argv[1:])
    except Exception as failure:
        print(json.dumps({"error": f"{type(failure.__cause__ or failure).__name__}: {failure.__cause__ or failure}"}))
        sys.exit(1)
