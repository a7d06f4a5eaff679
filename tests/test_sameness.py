"""The pairs in data/near-duplicates.jsonl are model-written. What each expects:

fold: the same note. conflict: they differ in a value or by a negation. compatible and unrelated: both stay, and they
do not disagree. distinct: both stay, and either verdict on disagreement is fair.
"""

import json
import time
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from bridged.index.disagreement import disagree
from bridged.text.wording import Wording, wording

LINES = (Path(__file__).parent / "data" / "near-duplicates.jsonl").read_text(encoding="utf-8").splitlines()
PAIRS = [json.loads(line) for line in LINES]

PIECES = (
    "the a A not no don't that so please use Port 5 -5 1.5 -v ` ``` * ** _ - , . ? ( ) 不 前 。 ไม่ \x00 \x01 \ud800"
)
texts = st.text() | st.lists(st.sampled_from([*PIECES.split(), " ", " ", " ", "\n"]), max_size=30).map("".join)
sentences = st.lists(st.sampled_from(["deploy", "cache", "worker", "queue", "größe", "тест"]), min_size=3, max_size=40)


def pairs(*kinds):
    found = [
        pytest.param(p["older"], p["newer"], id=f"line{n}") for n, p in enumerate(PAIRS, 1) if p["expect"] in kinds
    ]
    return pytest.mark.parametrize(("older", "newer"), found)


@pairs("fold")
def test_the_same_note_in_other_dress_folds(older, newer):
    assert wording(older).loose == wording(newer).loose


@pairs("conflict", "compatible", "distinct", "unrelated")
def test_a_difference_that_matters_never_folds(older, newer):
    assert wording(older).exact != wording(newer).exact
    assert wording(older).loose != wording(newer).loose


@pairs("conflict")
def test_look_alikes_that_say_different_things_disagree(older, newer):
    assert disagree(older, newer)
    assert disagree(newer, older)


@pairs("fold", "compatible", "unrelated")
def test_additions_paraphrases_and_strangers_do_not_disagree(older, newer):
    assert not disagree(older, newer)


def test_a_dropped_filler_word_is_left_for_the_embeddings_to_confirm():
    assert wording("Please don't push.").exact != wording("Do not push.").exact


@pytest.mark.parametrize("text", ["", " \n", "---", "**!?"])
def test_a_text_without_words_has_no_keys(text):
    assert wording(text) == Wording(b"", b"")


def test_one_changed_value_is_found_in_a_huge_note():
    filler = "".join(f"Step {n} of the runbook is done by hand.\n" for n in range(25_000))
    assert disagree(f"{filler}The port is 5432.\n{filler}", f"{filler}The port is 5433.\n{filler}")


@pytest.mark.parametrize("unit", ["a", "*a ", "`", "_a ", "\n", "\n ", "- ", "a-", "字", "a b ", ".", "\n-"])
def test_repetitive_text_takes_bounded_time(unit):
    started = time.process_time()
    wording("x" + unit * 100_000)
    disagree("x " + unit * 20_000 + " 1", "y " + unit * 20_000 + " 2")
    disagree("x " + unit * 1_000_000 + " 1", "y " + unit * 1_000_000 + " 2")
    assert time.process_time() - started < 5


@seed(1)
@given(texts, texts)
def test_any_two_texts_get_consistent_answers(a, b):
    assert {len(wording(a).exact), len(wording(a).loose)} in ({0}, {16})
    assert wording(a).exact != wording(b).exact or wording(a).loose == wording(b).loose
    assert disagree(a, b) == disagree(b, a)
    assert not disagree(a, a)


@seed(2)
@given(sentences, st.sampled_from(["{}.", "- {}", "**{}**", "# {}!", "The {}"]), st.sampled_from([" ", ", ", "\n"]))
def test_case_markup_and_punctuation_leave_the_keys_alone(words, dress, gap):
    assert wording(dress.format(gap.join(words).title())) == wording(" ".join(words))


@seed(3)
@given(sentences, sentences, st.lists(st.integers(-999, 99_999), min_size=2, max_size=2, unique=True))
def test_a_changed_number_anywhere_is_a_conflict(before, after, numbers):
    a, b = (" ".join([*before, str(number), *after]) for number in numbers)
    assert wording(a).loose != wording(b).loose
    assert disagree(a, b)


@seed(4)
@given(sentences, sentences)
def test_an_added_sentence_neither_folds_nor_conflicts(words, more):
    a, b = " ".join(words), f"{' '.join(words)}. {' '.join(more)}"
    assert wording(a).loose != wording(b).loose
    assert not disagree(a, b)


def test_two_things_may_have_two_values():
    assert not disagree("Web app on port 3000", "admin app on port 4000")
    assert not disagree("The billing queue holds 20 jobs", "The mail queue holds 50 jobs")
    assert disagree("Web app on port 3000", "The web app is on port 4000")
    assert disagree("The API listens on port 3000", "The API runs on port 4000")


def test_many_that_disagree_get_the_same_scores_from_a_fresh_index(home):
    home.settle()
    limits = Random(1).sample(range(10, 99), 13)
    for number, limit in enumerate(limits):
        stored = home.call("remember", kind="pattern", content=f"The upload retry limit is {limit}")
        if number % 4 == 0:  # which leaves places for later ones, out of their order
            home.call("remember", kind="pattern", content=f"The upload retry limit is {limit}00")
            home.call("forget", id=stored["id"])

    def scores():
        home.settle()
        return [(hit["id"], hit["score"]) for hit in home.hits("retry", mode="keyword", limit=50)]

    followed = scores()
    home.stop()
    for path in home.state.glob("index.*"):
        path.unlink()
    assert len({score for _, score in followed}) > 5
    assert scores() == followed
