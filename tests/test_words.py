"""A word is found, and highlighted, however its script lets it be spelled."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from bridged.text.snippets import needles, snippet
from bridged.text.terms import index_terms, query_terms

SAME = [
    ("المطور", "المطوّر"),
    ("فواتير", "الفواتير"),
    ("بيانات", "والبيانات"),
    ("اعدادات", "الإعدادات"),
    ("ملف", "مـــلف"),
    ("promise", "الpromise"),
    ("كتابخانه", "کتابخانه"),
    ("فايل", "فایل\u200cها"),
    ("2024", "۲۰۲۴"),
    ("תקון", "תִּקּוּן"),
    ("миграция", "миграции"),
    ("новый", "Но\u0301вые"),
    ("елка", "Ёлки"),
    ("ΑΡΧΕΙΟ", "αρχεία"),
    ("किताब", "किताबों"),
    ("ışık", "Işık"),
    ("istanbul", "İSTANBUL"),
    ("kullanıcı", "kullanıcıların"),
    ("duong", "Đường"),
    ("coeur", "cœur"),
    ("lodz", "Łódź"),
    ("smorrebrod", "smørrebrød"),
    ("cafe", "cafe\u0301s"),
    ("deploy", "de\u2062ploy\u00aded"),
    ("ログイン", "ﾛｸﾞｲﾝ"),
]


def shared(query, text):
    words, extras = index_terms(text)
    return {term.key for term in query_terms(query)} & {*words, *extras}


@pytest.mark.parametrize(("one", "other"), SAME, ids=range(len(SAME)))
def test_either_spelling_finds_and_highlights_the_other(one, other):
    assert shared(one, other) and shared(other, one)
    shown = snippet(f"{'filler ' * 80}{other} end", needles(query_terms(one)))
    assert [shown.text[start:end] for start, end in shown.highlights] == [other]


@pytest.mark.parametrize(
    ("one", "other"), [("काम", "कम"), ("がき", "かぎ"), ("мир", "mir"), ("ملف", "ملك"), ("ไม้", "ป่า")]
)
def test_different_words_stay_different(one, other):
    assert not shared(one, other)


def test_a_word_is_found_behind_ligatures_that_stand_for_sentences():
    assert shared("walrus", "\ufdfa" * 100 + " walrus")


def test_a_daemon_finds_them_by_keyword(home):
    home.without_model()
    for number, (_, written) in enumerate(SAME):
        home.write(f"n{number}.md", f"It says {written} here.")
    home.settle()
    assert [home.words(typed)[:1] for typed, _ in SAME] == [[f"n{number}.md"] for number in range(len(SAME))]


def test_threads_stem_alike():
    texts = [" ".join(f"{word}{number}{word}" for number in range(2000)) for word in ("миграции", "الفواتير", "tests")]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(index_terms, texts * 2)) == list(map(index_terms, texts * 2))
