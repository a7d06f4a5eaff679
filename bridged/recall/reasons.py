"""Why a memory matched, in words. The signals are those of `docs/ranking.md`, and the steps only choose the wording."""

from collections.abc import Mapping

from bridged.text.quotes import in_quotes

# For each signal, from the strongest: the least value, and what it then says.
_WORDS: dict[str, tuple[tuple[float, str], ...]] = {
    "names_it": ((4.5, "it is about this file by name"), (2, "it names this file"), (0, "it names this file's folder")),
    "alludes_to_it": ((0, "its words are those of this file's name"),),
    "meaning": (
        (0.6, "a passage is very close in meaning"),
        (0.42, "a passage is close in meaning"),
        (0.25, "a passage is somewhat alike in meaning"),
    ),
    "coverage": (
        (0.95, "it has all of the words"),
        (0.55, "it has most of the words that matter"),
        (0.25, "it has some of the words"),
        (0, "it has few of the words"),
    ),
    "identifiers": ((0, "it has an exact name, path or flag"),),
    "near_words": ((0.03, "it has words of like meaning"),),
    "voted_down": ((0, "it has been voted unhelpful"),),
    "learned": ((0.05, "it has been voted helpful, or confirmed"),),
    "outcomes": ((0, "the agent has made use of it before"),),
    "hops": ((0, "it is linked to a good hit"),),
    "superseded": ((0, "a newer note says otherwise"),),
}
_IF_NEGATIVE = {"outcomes": "the agent has passed over it before"}


def in_words(signals: Mapping[str, float], cue: str = "") -> list[str]:
    said = [f"its cue {in_quotes(cue)} matches"] if cue else []
    for name, steps in _WORDS.items():
        if (value := signals.get(name, 0)) > 0:
            said += [words for least, words in steps if value >= least][:1]
        elif value < 0 and name in _IF_NEGATIVE:
            said.append(_IF_NEGATIVE[name])
    return said or ["it is only faintly alike in meaning"]
