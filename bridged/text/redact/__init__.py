"""Secrets and personal data, found in prose and masked.

Three rules hold throughout. Boundaries are ASCII, since `\\b` sees none between a key and an underscore or Japanese
text. Time is linear: a repeat is bounded, or cannot run over the start of the next attempt, or always ends in a match
(which a function may then refuse). And a pattern opens with a literal wherever it can, looking behind only afterwards,
because `re` skips to a literal many times faster than it tries every position.
"""

from bridged.text.redact.fields import redact_value
from bridged.text.redact.finding import Finding, Personal
from bridged.text.redact.masking import find, redact

__all__ = ["Finding", "Personal", "find", "redact", "redact_value"]
