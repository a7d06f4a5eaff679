"""Every number that depends on the model: its cosine thresholds, and the weights that were fitted with it.

They are all on the scale of the default model, all-MiniLM-L6-v2. Each model has its own idea of a high cosine, so its
`Profile` maps its cosines onto that scale, and no cosine is compared with anything before it has been mapped.
"""

from dataclasses import dataclass
from typing import TypeVar

from bridged.embedding.arrays import Floats

Cosines = TypeVar("Cosines", float, Floats)

# A query against a passage.
MIN_MEANING = 0.15  # below this, a memory that shares no word with the query is no hit
# Among thousands of passages, one is always a little like anything. On the transcripts of benchmarks/conversations.py,
# made-up words reach 0.33, and the right conversation has at least 0.41.
MIN_CONVERSATION_MEANING = 0.35
MEANING_PER_TENFOLD = 0.08  # for a sentence, the bar rises from MIN_MEANING to that with each tenfold of passages
SAME_TOPIC = 0.33  # below this the hook is never sure of a memory, whatever words it shares
GIST_REACH = 0.12  # a long note on many subjects has no gist, and is not held further than this below its best passage
RELATED_TASK = 0.5  # for an episode's lesson to apply, with its share of the query's words added in
COSINE_PER_COVERAGE = 0.5  # stands in for the cosine of a passage in the brain that has no vector of this model

# One memory against another. That of duplicates is `dedupe.threshold`, in the config.
MAY_CONFLICT = 0.5  # only a check against strangers: in a short note, "yarn" for "pnpm" alone brings it to 0.57
SIMILAR = 0.7
SAME_LESSON = 0.8  # lower, and the corpus's pairs are merely on one subject

# A typed sentence against another, and against a rule's nearest passage. Set with benchmarks/replay.py.
SAID_BEFORE, SAME_SUBJECT, COVERED_BY_RULE = 0.68, 0.62, 0.55

# Fitted by benchmarks/tune.py, in units of SHARPNESS; docs/recall.md says what each signal is.
RANKING = {
    "meaning": 0.485,
    "gist": 0.341,
    "keywords": 0.08,
    "passage": 0.073,
    "coverage": 0.175,
    "near_words": 1.341,
    "length": -0.056,
    # Set by hand: the queries hold too few cases to fit these on.
    "identifiers": 0.2,
    "index_file": -0.04,
    "this_project": 0.12,
}
# For the pages of conversations, which are all long, and of which one exchange is wanted.
CONVERSATIONS = RANKING | {"length": 0.0}
# For the conversation that is named unasked. A task seldom has its words, so they count for less than in a search.
EARLIER = {"meaning": 0.5, "gist": 0.4, "near_words": 0.9, "uncommon": 0.08, "passage": 0.05}
# Fitted on the cases of benchmarks/earlier.jsonl and on real prompts. It is named at log odds of 0.
EARLIER_ODDS = {
    "bias": -2.93,
    "score": 8.72,
    "share": 1.29,  # the log of its chance, if one of the best five is wanted
    "crowd": -2.75,
    "telling": 2.2,  # "push and open a PR" is like many conversations, and about none
    "vague": -2.77,
    "length": -0.21,  # a long page has many chances to match
    "echo": -8.14,
}
EARLIER_ALONE = 0.15  # stands in for the scores that a young project lacks
EARLIER_MIDWAY = 2.0  # the log odds that it takes once the conversation is under way
AN_ECHO = 0.65  # a passage any closer is as often the same order, given for another task
A_HABIT = 0.8  # a prompt that several conversations have so nearly is a form of words, and not a subject
GOOD_HIT = 0.6  # a search whose best score is lower has found little
SHARPNESS = 20  # a lead of 1/20 makes a memory e times as likely to be the one wanted

# Fitted by benchmarks/tune_gate.py.
# The gate has one set of weights for a prompt that the model can read, and one for keywords alone. A prompt that
# it half reads gets half of each. `score` counts every word that matches; `keywords` and `coverage` take that back, and
# `uncommon` gives it again for the words that not everybody types.
GATE_WITH_MEANING = {
    "bias": -5.91,
    "share": 0.12,
    "uncommon": 4.97,
    "lead": 0.36,
    "score": 0.44,
    "gist": 2.93,
    "crowd": -5.43,
    "keywords": -3.04,
    "coverage": -1.08,
    "piece": -2.03,
}
# A whole turn is close in meaning to many notes. It is about the one that has its uncommon words, and stands out.
GATE_FOR_A_TURN = {"bias": -7.94, "share": 0.65, "uncommon": 8.05, "score": 0.16, "long": -2.09}
GATE_KEYWORDS_ALONE = {
    "bias": -5.26,
    "share": 0.36,
    "uncommon": 6.26,
    "lead": 0.43,
    "coverage": -0.6,
    "in_scope": -0.22,
    "piece": -1.07,
    "long": -0.7,
}

# What makes a typed prompt likely to hold a lasting rule. Set by hand: the labels hold too few cases to fit these on.
LASTING = {
    "likeness": 1.0,  # of its likeliest sentence to RULES
    "wording": 0.12,
    "refusal": 0.06,
    "interruption": 0.06,
    "recurrence": 0.04,
    "substance": 0.2,
    "opening": -0.1,  # a conversation's first prompt corrects nothing
}
RULES = (
    "From now on, always do it this way.",
    "Never do that without asking me first.",
    "No, don't use that tool, use this one instead.",
    "In this project we follow a different convention.",
    "I prefer simple code, without needless comments or abstractions.",
    "You should run the tests and the linter before you commit.",
    "I already told you not to do that, stop doing it.",
    "Don't edit those files by hand, they are generated.",
    "That is the wrong place for it, such files belong in the other folder.",
    "Don't guess or work around the problem, check first and fix the real cause.",
    "Keep your answers and commit messages short.",
    "Remember this rule for next time.",
)

# A model is measured by how it scores these questions against their own answers, and against each other's.
PROBES = {
    "why is the build so slow": "Compilation takes ages because the dependency cache is cleared on every run.",
    "how do I log in to the database": "Connect to Postgres through the tunnel, with the read-only account.",
    "the app crashes on start": "A missing environment variable makes the server exit as soon as it is launched.",
    "when can we release": "New versions are shipped on Tuesdays, once the changelog has been approved.",
    "which font does the site use": "Headings on the web pages are set in a serif typeface, and body text in sans.",
    "customers were charged twice": "The payment was retried without an idempotency key, so it was billed again.",
}


@dataclass(frozen=True)
class Profile:
    unrelated: float = 0.018
    related: float = 0.460

    def relevance(self, cosines: Cosines) -> Cosines:
        """Of a query and a passage."""
        if self == DEFAULT:
            return cosines
        scale = (DEFAULT.related - DEFAULT.unrelated) / max(self.related - self.unrelated, 0.01)
        return DEFAULT.unrelated + (cosines - self.unrelated) * scale

    def likeness(self, cosines: Cosines) -> Cosines:
        """Of two passages, which is 1 for equal ones under any model."""
        return 1 - (1 - cosines) * ((1 - DEFAULT.unrelated) / max(1 - self.unrelated, 0.01))


DEFAULT = Profile()
