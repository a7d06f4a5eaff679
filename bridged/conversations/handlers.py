"""recap. Conversations are searched, shown and listed by the handlers of `search`."""

from dataclasses import dataclass

from bridged.conversations import operations as ops
from bridged.conversations.archive import Archives
from bridged.search.view import View


@dataclass(frozen=True)
class ConversationHandlers:
    archive: Archives

    @ops.RECAP.handler
    def recap(self, args: ops.Recap, view: View) -> ops.Recapped:
        return self.archive(view).recap(args)
