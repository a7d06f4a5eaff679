import contextlib
import hashlib
import http.server
import json
import os
import shutil
import threading
from pathlib import Path

import numpy as np
import pytest
from hub import mock_hub
from scratch import DATA, note, wait_until

from bridged.embedding import model_files
from bridged.embedding.model import Embedder
from bridged.host.config import Model
from bridged.host.foreground import Foreground


@pytest.fixture(scope="module")
def embedder():
    return Embedder(Model(), model_files.find(Model()))


def model_folder(home):
    files = model_files.find(Model())
    folder = home.folder / "model"
    (folder / "onnx").mkdir(parents=True)
    shutil.copy(files.model, folder / Model().file)
    shutil.copy(files.tokenizer, folder)
    return folder


def test_vectors_match_the_original_model(embedder):
    for reference in json.loads((DATA / "reference-vectors.json").read_text())["vectors"]:
        vector = embedder.embed(reference["text"])
        assert vector.shape == (384,)
        assert np.linalg.norm(vector) == pytest.approx(1, abs=1e-5)
        assert vector @ reference["vector"] > 0.98


def test_the_token_table_is_read_in_place_only_where_no_user_overwrites_it(embedder, home):
    folder = model_folder(home)
    copied = Embedder(settings := Model(name=str(folder)), model_files.find(settings))
    (folder / Model().file).write_bytes(b"")
    embedder.rest()
    assert np.array_equal(embedder.embed("The zeppelin leaves at noon."), copied.embed("The zeppelin leaves at noon."))


def test_text_beyond_the_window_still_counts(embedder):
    filler = "The report lists every order placed during the quarter. " * 60
    ending = "Penguins eat herring in the cold sea around Antarctica. " * 12
    question = embedder.embed_query("what do antarctic birds feed on").vector
    assert embedder.embed(filler + ending) @ question > embedder.embed(filler) @ question + 0.1


def test_without_a_model_keywords_work_and_status_says_what_to_do(home):
    home.without_model()
    home.write("a.md", note("The zeppelin leaves at noon."))
    assert home.json("import")["vectors"]["pending"] == 1
    result = home.call("search", query="zeppelin")
    assert (len(result["hits"]), result["mode"]) == (1, "keyword")
    assert "keywords alone" in result["notices"][0]
    status = home.json("status")
    assert status["state"] == "degraded"
    assert "bridgectl import" in status["problems"][0]["fix"]


def test_a_damaged_model_is_named_and_then_downloaded_again_with_progress(home):
    model, revision = model_files.find(Model()).model.read_bytes(), model_files.revision(Model())
    home.without_model()
    snapshot = Path(home.env["HF_HOME"], "hub", "models--Xenova--all-MiniLM-L6-v2", "snapshots", revision)
    (snapshot / "onnx").mkdir(parents=True)
    (snapshot / Model().file).write_bytes(model[:-1] + b"!")
    home.write("a.md", note("The zeppelin leaves at noon."))
    with mock_hub(home) as hub:
        assert "damaged" in home.settle()["problems"][0]["what"]
        hub.reachable.set()
        home.call("import", wait=0)
        wait_until(lambda: (home.status()["vectors"]["download"] or {}).get("total") == len(model))
        assert home.words("zeppelin") == ["a.md"]
        hub.finish.set()
        assert home.settle()["problems"] == []
    assert home.found("airship departure", mode="semantic") == ["a.md"]


def test_only_new_text_is_embedded(home):
    paragraphs = [f"Paragraph {n} says " + f"something rather long about topic number {n}, " * 8 for n in range(6)]
    path = home.write("a.md", note("\n\n".join(paragraphs), "a", "About topics", modified="2026-01-01"))
    assert home.embedded() == 7

    home.stop()
    assert home.embedded() == 0
    os.utime(path)
    path = path.rename(path.with_name("renamed.md"))
    home.write("copy.md", path.read_text(), project="other")
    assert home.embedded() == 0

    paragraphs[1] += "And one more sentence."
    path.write_text(note("\n\n".join(paragraphs), "a", "About topics", modified="2026-02-02"))
    assert home.embedded() == 1
    assert home.call("import", all_projects=True, force=True)["embedded"] == 8


def test_a_change_of_model_embeds_everything_again(home):
    home.write("a.md", note("The zeppelin leaves at noon.", "a", "Timetable"))
    assert home.embedded() == 2
    folder = model_folder(home)
    home.configure(f'[model]\nname = "{folder}"\n')
    wait_until(lambda: home.status()["vectors"]["model"] == str(folder))
    assert home.embedded() == 4
    assert home.found("airship departure", mode="semantic") == ["a.md"]


def test_a_fresh_edit_is_embedded_ahead_of_a_long_queue(home):
    home.write(
        "long.md", "\n\n".join(f"Entry {n}: " + "the ledger was balanced again today. " * 15 for n in range(900))
    )
    home.start()
    wait_until(lambda: home.status()["vectors"]["done"])
    home.write("fresh.md", note("The zeppelin leaves at noon."))
    wait_until(lambda: home.found("airship departure", mode="semantic")[:1] == ["fresh.md"])
    assert home.status()["vectors"]["pending"] > 450


def test_what_is_appended_while_a_note_is_being_embedded_becomes_searchable(home):
    text = "\n\n".join(f"Entry {n}: " + "the ledger was balanced again today. " * 15 for n in range(100))
    path = home.write("long.md", text)
    home.start()
    wait_until(lambda: home.status()["vectors"]["done"])
    with open(path, "a") as file:
        file.write(appended := "\n\n" + "The zeppelin leaves its mooring at noon. " * 6)
    home.call("consolidate")
    wait_until(lambda: any("zeppelin" in hit["snippet"] for hit in home.hits("airship departure", mode="semantic")))
    assert path.read_text() == text + appended


@pytest.mark.parametrize(
    ("variable", "value", "model", "token"),
    [
        ("HUGGINGFACE_HUB_CACHE", "$HOME/models", Model().name, None),
        ("HF_HUB_CACHE", "~/models", "me/mine", "Bearer hf_x"),
    ],
)
def test_a_download_is_found_where_the_user_keeps_models_and_only_their_model_gets_their_token(
    home, variable, value, model, token
):
    files, tokens = model_files.find(Model()), set()

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            tokens.add(self.headers["Authorization"])
            self.data = (files.model if self.path.endswith(".onnx") else files.tokenizer).read_bytes()
            self.send_response(200)
            self.send_header("Content-Length", len(self.data))
            self.send_header("ETag", f'"{hashlib.sha256(self.data).hexdigest()}"')
            self.send_header("X-Repo-Commit", model_files.revision(Model()))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.data)

        def log_message(self, *_):
            pass

    home.without_model()
    home.configure(f'[model]\nname = "{model}"')
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        home.env.update(HF_HUB_OFFLINE="0", HF_ENDPOINT=f"http://127.0.0.1:{hub.server_port}", HF_TOKEN="hf_x")
        home.env[variable] = value
        assert home.json("import")["problems"] == []
        hub.shutdown()
    assert (tokens, len(list(home.folder.glob("models/models--*")))) == ({token}, 1)


def test_a_passage_that_a_request_interrupts_gets_the_same_vector(embedder):
    class Interrupted(Foreground):
        @contextlib.contextmanager
        def interrupting(self, interrupt):
            with super().interrupting(interrupt), self:
                yield
            pytest.fail("the model ran on")

    text = "The zeppelin leaves at noon."
    assert (embedder.embed_behind(Interrupted(), text) == embedder.embed(text)).all()
