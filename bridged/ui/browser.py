"""Opens the page without putting its token on a command line, where other users could read it."""

import html
import threading
import webbrowser
from pathlib import Path


def open_page(url: str, private_folder: Path) -> None:
    page = private_folder / "bridged.html"
    page.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(url)}">\n')
    # Some browsers return only when they are closed.
    threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
