"""Each operation's arguments and result, defined once. The daemon binds the handlers; front ends are views."""

# ruff: noqa: F403
from bridged.operations.brain import *
from bridged.operations.common import *
from bridged.operations.conversations import *
from bridged.operations.feedback import *
from bridged.operations.hook import *
from bridged.operations.imports import *
from bridged.operations.memories import *
from bridged.operations.pauses import *
from bridged.operations.projects import *
from bridged.operations.reflection import *
from bridged.operations.search import *
from bridged.operations.stats import *
from bridged.operations.status import *
from bridged.operations.tidy import *
from bridged.operations.transfer import *
from bridged.operations.upkeep import *
