"""Each operation's arguments and result, defined once. The daemon binds the handlers; front ends are views."""

from bridged.operations.brain import *  # noqa: F403
from bridged.operations.common import *  # noqa: F403
from bridged.operations.finding import *  # noqa: F403
from bridged.operations.recalling import *  # noqa: F403
from bridged.operations.running import *  # noqa: F403
from bridged.operations.storing import *  # noqa: F403
from bridged.operations.upkeep import *  # noqa: F403
