"""The shared brain."""

from typing import Annotated

from msgspec import Meta

from bridged.wire.operation import Operation
from bridged.wire.records import Args, Name, Record


class BrainConnect(Args, kw_only=True):
    url: Name


class BrainDisconnect(Args, kw_only=True):
    withdraw: bool = False


class BrainTarget(Args, kw_only=True):
    target: Annotated[str, Meta(min_length=1, max_length=4096)]


class BrainShare(BrainTarget, kw_only=True):
    name: Annotated[str, Meta(pattern=r"^[^\x00-\x1f]{1,300}\Z", description="one line of text")] | None = None
    dry_run: bool = False


class BrainPairing(Record):
    name: str  # in the brain
    project: str  # here


class BrainShelf(Record):
    name: str
    author: str
    machine: str


class BrainStatus(Record):
    connected: bool
    server: str | None
    machine: str | None
    last_sync: str | None
    error: str | None
    shared: int
    waiting: int
    unreadable: int  # kept on the server, because their files can't be read and are not known to be deleted
    copies: int
    sharing: list[BrainPairing]
    following: list[BrainPairing]
    available: list[BrainShelf]


class BrainSynced(Record):
    sent: int
    removed: int
    received: int
    waiting: int


class BrainItem(Record):
    id: str
    title: str
    path: str | None
    reason: str | None  # why it stays at home


class BrainShared(Record):
    name: str
    going: list[BrainItem]
    staying: list[BrainItem]
    dry_run: bool


BRAIN_CONNECT = Operation(
    "brain_connect", BrainConnect, BrainStatus, "Connect this machine to a PostgreSQL server.", pace="long"
)
BRAIN_DISCONNECT = Operation(
    "brain_disconnect",
    BrainDisconnect,
    BrainStatus,
    "Forget the server, and drop the copies that came from it.",
    pace="long",
)
BRAIN_STATUS = Operation("brain_status", Args, BrainStatus, "Say what is shared and followed.", pace="long")
BRAIN_SYNC = Operation("brain_sync", Args, BrainSynced, "Send and receive now.", pace="long")
BRAIN_SHARE = Operation("brain_share", BrainShare, BrainShared, "Share a project's memory, or one memory.", pace="long")
BRAIN_UNSHARE = Operation(
    "brain_unshare", BrainTarget, BrainShared, "Stop sharing a project or a memory, and withdraw it.", pace="long"
)
BRAIN_FOLLOW = Operation(
    "brain_follow", BrainTarget, BrainPairing, "Keep copies here of what others have shared for a project.", pace="long"
)
BRAIN_UNFOLLOW = Operation("brain_unfollow", BrainTarget, BrainPairing, "Drop those copies.", pace="long")
