"""The folders of settings that bridged was installed in, for the clients that a variable can send elsewhere.

The daemon and a later `uninstall` may not have that variable, so each folder has its own receipt, which names it.
"""

import contextlib
import json
from pathlib import Path

from bridged.host.paths import Paths, fingerprint, head_of

RECEIPT = "install-receipt.json"


def prefix_for(agent: str, home: Path) -> str:
    return f"{agent}-{fingerprint(str(home))}-"


def installed_homes(agent: str, paths: Paths) -> list[Path]:
    homes = []
    for receipt in sorted(Path(paths.state).glob(f"{agent}-*-{RECEIPT}")):
        with contextlib.suppress(ValueError, KeyError, TypeError):  # `doctor` reports a damaged one
            homes.append(Path(json.loads(head_of(receipt))["folder"]))
    return homes
