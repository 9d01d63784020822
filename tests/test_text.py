"""The public helpers in `ragjury.text`."""

import pytest

from ragjury.text import answer_tokens, is_refusal, sentences


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("근거가 없습니다", True),
        ("죄송하지만 답변할 수 없습니다.", True),
        ("정보가 없지만 답은 42입니다", False),
        ("Sorry, but I don’t have that information. Please ask again.", True),
        ("The documents do not say who won.", True),
        ("I do not know the date. However, it opened in 1983.", False),
        ("I don't know his age, he was born in Ulm.", False),
        ("Cats do not have wings.", False),
        ("We can't provide refunds after 30 days.", False),
        ("I do not have a store in Berlin.", False),
        ("Article 5 does not cover flood damage.", False),
        ("No information is shared with third parties.", False),
        ("I'm not sure. If you take 900 mg you will be fine.", False),
        ("비회원은 주문 내역을 확인할 수 없습니다.", False),
        ("제공된 문서에서는 확인할 수 없습니다.", True),
        ("No.", False),
        ("Sorry.", False),
    ],
)
def test_refusals(text, expected):
    assert is_refusal(text) == expected


def test_sentences_also_end_in_other_marks_or_in_nothing():
    text = "Dr. Kim paid 3.5 won. Was it “cheap?” Yes\n1. 北京是首都。東京も首都です！끝"
    assert sentences(text) == [
        "Dr. Kim paid 3.5 won.",
        "Was it “cheap?”",
        "Yes",
        "1. 北京是首都。",
        "東京も首都です！",
        "끝",
    ]


@pytest.mark.parametrize(
    "words", ["The Cat, a dog?! A", "is 3. 5 or 3.5", "a,b ;c", "1,000 an", "", "plan A.  "]
)
def test_plain_words_are_split_as_any_others_are(words):
    # A tab is a space too, but takes the text through the rules for each word.
    assert answer_tokens(words) == answer_tokens(f"\t{words}")
