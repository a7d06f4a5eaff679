"""A model hub on loopback, which serves the real model and stalls part of the way through."""

import contextlib
import hashlib
import http.server
import threading
from types import SimpleNamespace

from bridged.embedding import model_files
from bridged.host.config import Model


@contextlib.contextmanager
def mock_hub(home):
    """It refuses until `reachable` is set, and holds back the end of the model until `finish` is."""
    files = model_files.find(Model())
    revision = model_files.revision(Model())
    served = {"model_quantized.onnx": files.model.read_bytes(), "tokenizer.json": files.tokenizer.read_bytes()}
    reachable, finish = threading.Event(), threading.Event()

    class Hub(http.server.BaseHTTPRequestHandler):
        def do_HEAD(self):
            name = self.path.rpartition("/")[2]
            self.data = served.get(name, b"") if reachable.is_set() else b""
            self.send_response(200 if self.data else 403)
            etag = f'"{hashlib.sha256(self.data).hexdigest()}"'
            for header in {"Content-Length": len(self.data), "ETag": etag, "X-Repo-Commit": revision}.items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(self.data[:12_000_000])
            if len(self.data) > 12_000_000:
                finish.wait(60)
                self.wfile.write(self.data[12_000_000:])

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        home.env.update(HF_HUB_OFFLINE="0", HF_ENDPOINT=f"http://127.0.0.1:{hub.server_port}", HF_HUB_ETAG_TIMEOUT="10")
        try:
            yield SimpleNamespace(reachable=reachable, finish=finish)
        finally:
            finish.set()
            hub.shutdown()
