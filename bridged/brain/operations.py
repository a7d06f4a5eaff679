"""The shared brain."""

from typing import Annotated

from msgspec import Meta

from bridged.wire.operation import Operation
from bridged.wire.records import Args, DryRun, Name, Record, offered


class BrainConnect(Args, kw_only=True):
    url: Annotated[Name, offered("The server's address, as libpq takes it.")]


class BrainDisconnect(Args, kw_only=True):
    withdraw: Annotated[bool, offered("First remove from the server all that this machine has shared.")] = False


class BrainTarget(Args, kw_only=True):
    target: Annotated[
        str, Meta(min_length=1, max_length=4096), offered("A project; or, to share or unshare one memory, its id.")
    ]


class BrainShare(BrainTarget, kw_only=True):
    name: Annotated[
        Annotated[str, Meta(pattern=r"^[^\x00-\x1f]{1,300}\Z", description="one line of text")] | None,
        offered("What other machines know the project by. Default: its git remote, else its slug."),
    ] = None
    dry_run: DryRun = False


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
    "brain_connect", BrainConnect, BrainStatus, "Check a server, set up its schema, and keep its address.", pace="long"
)
BRAIN_DISCONNECT = Operation(
    "brain_disconnect",
    BrainDisconnect,
    BrainStatus,
    "Delete the credentials and the followed copies.",
    pace="long",
)
BRAIN_STATUS = Operation("brain_status", Args, BrainStatus, "Say what is shared, followed and waiting.", pace="long")
BRAIN_SYNC = Operation("brain_sync", Args, BrainSynced, "Send and receive now.", pace="long")
BRAIN_SHARE = Operation(
    "brain_share", BrainShare, BrainShared, "Share a project, now and as it changes, or one memory.", pace="long"
)
BRAIN_UNSHARE = Operation(
    "brain_unshare", BrainTarget, BrainShared, "Take a project, or one memory, off the server.", pace="long"
)
BRAIN_FOLLOW = Operation(
    "brain_follow",
    BrainTarget,
    BrainPairing,
    "Keep a read-only copy of a shared project, for recall.",
    pace="long",
)
BRAIN_UNFOLLOW = Operation(
    "brain_unfollow", BrainTarget, BrainPairing, "Delete the copy of a followed project.", pace="long"
)
