"""Secrets and personal data, found in any text and masked.

A secret either says what it is (`tokens`), or is given away by where it stands: after a name (`assignments`), in a
command (`commands`), a URL (`urls`), or a table or file of known layout (`layouts`). Those only propose a value. What
a name means is decided in `names`, where a value ends in `values` and how much it looks like a secret in `looks`, for
all of them alike: the surer the place, the plainer the value may be. All read `plain_text`, which has no escapes.
In a conversation, a question can give a secret away too (`replies`), and `dialogue` masks it wherever it is repeated.

Three rules hold throughout. Boundaries are ASCII, since `\\b` sees none between a key and an underscore or Japanese
text. Time is linear: a repeat is bounded, or cannot run over the start of the next attempt, or always ends in a match
(which a function may then refuse). And a pattern opens with a literal wherever it can, looking behind only afterwards,
because `re` skips to a literal many times faster than it tries every position.
"""

from bridged.secrets.dialogue import Secrets, secrets_entered, secrets_in, secrets_in_output
from bridged.secrets.fields import redact_value
from bridged.secrets.looks import Personal, Secret
from bridged.secrets.masks import find, redact
from bridged.secrets.replies import answers

__all__ = [
    "Personal",
    "Secret",
    "Secrets",
    "answers",
    "find",
    "redact",
    "redact_value",
    "secrets_entered",
    "secrets_in",
    "secrets_in_output",
]
