"""Near misses are wrong answers, and the same value spelt otherwise is right.

In each table, a line is one group, with " | " between its texts. The texts of a `DIFFERENT` line
all differ from each other, and those of a `SAME` line are all equal. Each is tried as the reference
and as the answer, and for `answer_match` also inside a wordy answer.
"""

from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.scoring import score, scores

DIFFERENT = {
    "signs": """
        $40 | -$40
        $40 | $-40
        $40 | ($40)
        $40 | $(40)
        1,250.50 | (1,250.50)
        40 dollars | minus 40 dollars
        5 | −5
        5 | –5
        +5 | negative five
        0.5 | -.5
        1/2 | -1/2
        3% | -3%
        10°C | -10°C
        10 degrees | 10 degrees below zero
        USD 40 | -USD 40
        5도 | 영하 5도
        5度 | 零下5度
    """,
    "bounds": """
        <18 | >18 | ≤18 | ≥18
        <18 | >18 | <=18 | >=18 | 18
        under 18 | over 18 | at least 18 | at most 18
        less than 5 | more than 5 | up to 5 | 5 or more
        fewer than ten | 10 | greater than ten
        no more than 5 | more than 5 | no less than 5
        below $50 | above $50
        18+ | under 18
        18 years or older | 18 years or younger
        p < 0.05 | p > 0.05 | p = 0.05
        < -5 | > -5 | < 5
        under 2000 | over 2000
        above average | below average
        before 1990 | after 1990
        18세 이상 | 18세 이하 | 18세 미만 | 18세 초과
        최소 3명 | 최대 3명
        5만원 이상 | 5만원 미만
        18岁以上 | 18岁以下
        18歳以上 | 18歳未満
        至少5个 | 最多5个
    """,
    "fractions": """
        2/3 | 3/2 | 2 | 3 | 2.3 | 23
        ½ | ¼ | 1½ | 11/2 | 12 | 1 | 2
        1 1/2 | 2 1/2 | 1/2 | 1 1/4
        two thirds | one third | three quarters | two
        3/4 cup | 4/3 cup | 1/4 cup
        120/80 | 80/120 | 3/2
        2:3 | 3:2
        3분의 2 | 2분의 3
        三分之二 | 三分之一
    """,
    "exponents": """
        2e-5 | 2e5 | 2e6 | 5e2 | 2 | 5
        10² | 10³ | 10⁻² | 102 | 10
        2^3 | 3^2 | 23
        6.02 × 10^23 | 6.02 × 10^-23 | 6.02 x 10²² | 6.02
        5 m² | 5 m³ | 5 m
        x² | x³ | x
        O(n) | O(n^2) | O(n³)
        √2 | 2
    """,
    "decimals and long numbers": """
        25 | .25 | 2.5 | .025
        $.99 | $99
        12345678901234567890 | 12345678901234567891
        9,007,199,254,740,993 | 9,007,199,254,740,992
        3.14159265358979323846 | 3.14159265358979323847
    """,
    "currencies": """
        $17 | €17 | £17 | ¥17 | ₩17 | ₹17 | 17% | 17¢
        USD 17 | EUR 17 | 17 GBP | CAD 17 | 17 yen | 17 yuan
        17 dollars | 17 euros | 17 pounds | 17 rupees | CHF 17
        US$17 | A$17 | HK$17 | R$17
        17 € | 17 $
        $2,000 | 2000 euros
        $5 million | €5 million | $5 billion | $5
        $5M | $5B | $5k
        £5 | 5 lb
        100달러 | 100원 | 100엔
        100美元 | 100欧元 | 100日元
    """,
    "symbols in names": """
        C | C++ | C#
        O+ | O- | O
        A+ | A- | A | A* | AB+
        O positive | O negative
        HER2+ | HER2-
        type B+ | type B− | type B
        Na+ | Na | Na-
        Fe²⁺ | Fe³⁺ | Fe
        Cl⁻ | Cl
        F# major | F major
        B♭ | B | B♯
        C++ compiler | C# compiler | C compiler
        O+형 | O-형
    """,
    "choices": """
        A | B | C | A, C | A, B | A, B and C
        (a) | (b)
        Option A | Option D
        vitamins A and C | vitamins B and C
    """,
    "scripts with no spaces": """
        京都 | 東京都
        インド | インドネシア
        印度 | 印度尼西亚
        蒙古 | 内蒙古
        合法 | 不合法
        水 | 水银
        かき | かぎ
        ข้าว | ข่าว | ขาว
        มา | ม้า | หมา
        ไก่ | ไข่
        ปู | ปี
        维生素C | 维生素D
    """,
    "tones and vowel signs": """
        ma | má | mà | mả | mã | mạ
        mắt | mát | mất
        bán hàng | bàn hàng
        mā | má | mǎ | mà
        Shānxī | Shǎnxī
        कम | काम
        दिन | दीन | दान
        लड़का | लड़की
        भारत | भारती
    """,
}
SAME = {
    "signs": """
        -$40 | $-40 | −$40 | ($40) | $(40) | minus 40 dollars | negative $40 | -40 USD
        -5 | −5 | –5 | minus five | negative 5 | －５
        5 | +5 | 5.0 | five
        10-20 | 10–20 | 10 - 20
        5%-10% | 5-10%
        $5-$10 | $5–10
        COVID-19 | covid 19
        B-52 | B 52
    """,
    "bounds": """
        <18 | < 18 | under 18 | less than 18 | below eighteen | 18 미만
        ≥18 | >= 18 | at least 18 | 18 or more | 18+ | no less than 18 | 18 이상
        ≤5 | <=5 | at most 5 | up to 5 | no more than five | 5 or fewer | 5 이하
        >$100 | over $100 | more than 100 dollars
        18세 이상 | 18세이상 | 최소 18세 | ≥18세
        18岁以上 | 至少18岁
    """,
    "fractions": """
        1/2 | 0.5 | .5 | ½ | one half | one-half | a half | half | 2/4 | 1 / 2 | 1⁄2 | 2분의 1
        1 1/2 | 1½ | 1.5 | 3/2 | one and a half | 1 and 1/2 | 1-1/2
        2/3 | two thirds | two-thirds | ⅔ | 三分之二
        3/4 cup | ¾ cup | 0.75 cup
        500,000 | half a million
    """,
    "exponents": """
        2e5 | 2E+5 | 200,000 | 2 × 10^5 | 2x10⁵ | 2*10**5 | two hundred thousand | 2,00,000
        2e-5 | 0.00002 | 2 × 10⁻⁵ | 2 x 10^-5 | 2·10^(-5)
        2^10 | 2¹⁰ | 1,024 | 2 to the power of 10
        5 km² | 5 km2 | 5 km^2 | 5 square km
        E=mc² | E = mc^2 | E=mc2
        H₂O | H2O
        CO₂ | CO2
    """,
    "decimals and long numbers": """
        0.25 | .25 | 0.250
        12345678901234567890 | 12,345,678,901,234,567,890
        1.1 million | 1,100,000
    """,
    "currencies": """
        $17 | 17 dollars | USD 17 | 17 USD | US$17 | $17.00 | seventeen dollars | 17달러 | 17
        €17 | 17 € | 17 euros | EUR 17
        £17 | 17 pounds | GBP 17
        ¥500 | 500 yen | 500円 | JPY 500
        ₩5,000 | 5천원 | 5000 won
        $5M | $5 million | 5,000,000 dollars
        25% | 25 percent | 25 per cent | 25
    """,
    "symbols in names": """
        O+ | O positive | O-positive | o+
        A- | A− | A minus | A negative
        C++ | c++ | C plus plus
        C# | C♯ | C sharp
        Na+ | Na⁺
        Ca2+ | Ca²⁺
    """,
    "choices": """
        B | b | (B) | B. | B) | Option B | **B**
        A, C | C, A | A and C | (A), (C) | a,c
    """,
    "scripts with no spaces": """
        北京 | 北京。
        ガス | ｶﾞｽ
    """,
    "tones and vowel signs": """
        Hà Nội | hà nội
        दिल्ली | दिल्ली।
    """,
}
WORDY = ("{}", "The answer is {}.", "From what I could find, it was {}, as the report says.")

# Each is (reference, answer), for `answer_match` alone.
STATED = [
    ("0.25", "It is .25"),
    ("40", "The fee (40) is due."),
    ("$40", "The fee ($40) is due."),
    ("-$40", "It made a loss of $40."),
    ("20", "Pages 10-20."),
    ("1995", "It ran 1990 –1995."),
    ("5", "Answer - 5"),
    ("18", "It is <b>18</b>."),
    ("18", "Age -> 18"),
    ("18", "You must be at least 18."),
    ("1998", "It is banned under 1998 law."),
    ("30 days", "You may return it within 30 days."),
    ("16 or older", "The minimum age is 16."),
    ("under 18", "Anyone under the age of 18."),
    ("at least 18 years", "You must be 18 years of age or older."),
    ("over 3,800 years", "For about 3,800 years."),
    ("18세 이상", "만 18세 이상이어야 합니다."),
    ("4/5", "It scored 4 out of 5."),
    ("4 out of 5", "It scored 4/5."),
    ("120/80", "It is 120 over 80."),
    ("2018", "On 5/18/2018."),
    ("1979", "Since 1979/80."),
    ("third", "He won a third term."),
    ("four", "A game has four quarters."),
    ("1983", "It began in 1983²."),
    ("Paris", "It is Paris¹."),
    ("5 km²", "It covers 5 square kilometres."),
    ("5 lb", "It weighs 5 pounds."),
    ("HIV", "He is HIV positive."),
    ("Disney+", "It is on Disney Plus."),
    ("C++", "It needs C++17."),
    ("O+", "혈액형은 O+입니다."),
    ("A", "A is the better choice."),
    ("B", "B is a better choice than A."),
    ("B", "A good answer would be B."),
    ("B", "A is wrong, and so B is right."),
    ("C", "Option A covers fees and option B covers taxes. The correct answer is C."),
    ("C", "The answer is C. A common mistake is to pick B."),
    ("C", "It is vitamin C."),
    ("B) Paris", "Paris"),
    ("A, C", "A is right, and C is too, but not B."),
    ("B", "정답은 B입니다."),
    ("B", "答案是B。"),
    ("京都", "日本の古都は京都です。"),
    ("京都", "東京都ではなく京都市です。"),
    ("東京", "東京都です。"),
    ("インド", "答えはインドです。"),
    ("猫", "这是一只猫。"),
    ("李白", "这首诗是唐代诗人李白写的。"),
    ("广州", "他出生在广东广州。"),
    ("四川", "熊猫主要生活在四川省。"),
    ("爱因斯坦", "是爱因斯坦提出了相对论。"),
    ("30天", "可以在30天内退货。"),
    ("Python", "它是用Python写的。"),
    ("กรุงเทพ", "เมืองหลวงคือกรุงเทพมหานคร"),
    ("ข้าว", "คำตอบคือข้าวครับ"),
    ("café", "A cafe."),
    ("cafe", "A café."),
    ("Pelé", "It was Pele."),
    ("Hà Nội", "It is Ha Noi."),
    ("Ha Noi", "Thủ đô là Hà Nội."),
    ("Đà Nẵng", "Da Nang"),
    ("phở", "A bowl of pho."),
    ("hòa bình", "hoà bình"),
    ("北京", "会议是在北京开的。"),
    ("上海", "他去了上海工作。"),
    ("Běijīng", "Beijing"),
    ("किताब", "ये किताबें हैं।"),
]
NOT_STATED = [
    ("-$40", "The fee ($40) is due."),
    ("-5", "Pages 3-5."),
    ("18", "You must be under 18."),
    ("at least 18", "See 18 for more."),
    ("at least 18", "It is 18."),
    ("18세 이상", "18세 이하 3명입니다."),
    ("18세", "18세 미만입니다."),
    ("A", "B is a better choice"),
    ("A", "A better choice is B."),
    ("A", "I have a guess."),
    ("A", "The answer is B, not A."),
    ("A", "A is wrong."),
    ("A", "Either A or B."),
    ("C", "Option C is tempting, but the answer is D."),
    ("C", "It is 20°C."),
    ("B) Paris", "C) Paris"),
    ("B", "정답은 B가 아니라 C입니다."),
    ("A+", "A positive result."),
    ("京都", "東京都です"),
    ("京都", "首都は東京都にあります。"),
    ("北京", "不是北京，是上海。"),
    ("中国", "这是发展中国家。"),
    ("ข้าว", "คำตอบคือข่าวครับ"),
    ("má", "Đó là con ma ở đây."),
]


def pairs_of(table):
    groups = (line.strip().split(" | ") for line in table.strip().splitlines())
    return [pair for group in groups for pair in permutations(group, 2)]


def misjudged(name, pairs, expected):
    results = scores(name, [{"reference": [gold], "answer": answer} for gold, answer in pairs])
    return {
        pair: result.reason
        for pair, result in zip(pairs, results, strict=True)
        if result.value != expected
    }


@pytest.mark.parametrize("kind", DIFFERENT)
@pytest.mark.parametrize(("tables", "expected"), [(DIFFERENT, 0), (SAME, 1)], ids=["no", "yes"])
def test_both_metrics_tell_a_near_miss_from_another_spelling(kind, tables, expected):
    pairs = pairs_of(tables[kind])
    wordy = [(gold, frame.format(answer)) for gold, answer in pairs for frame in WORDY]
    assert misjudged("exact_match", pairs, expected) == {}
    assert misjudged("answer_match", wordy, expected) == {}


@pytest.mark.parametrize(("pairs", "expected"), [(STATED, 1), (NOT_STATED, 0)], ids=["yes", "no"])
def test_what_stands_around_a_value_decides(pairs, expected):
    assert misjudged("answer_match", pairs, expected) == {}


def test_exact_match_keeps_letters_codes_and_operators():
    different = """
        Vitamin A deficiency | Vitamin deficiency
        A or B | B
        007 | 7
        Python 3.10 | Python 3.1
        x+1 | x-1
        3rd | 3
        at least 18 | 18
    """
    same = """
        Once Upon A Time | once upon a time
        A dog | the dog | dog
        1989년에 | 1989년
        2년 이하의 | 2년 이하
        2018-05-18 | 2018-05-18.
        It costs less than 5 dollars on any day of the week in the shop | It costs <$5 on any day of the week in the shop
    """  # noqa: E501
    assert misjudged("exact_match", pairs_of(different), 0) == {}
    assert misjudged("exact_match", pairs_of(same), 1) == {}


def test_a_question_for_a_limit_takes_the_bare_number():
    case = {"reference": ["$75,000"], "answer": "The sum must exceed $75,000."}
    assert score("answer_match", question="What is the minimum sum?", **case).value == 1
    assert score("answer_match", question="What is the fee?", **case).value == 0


def test_the_reason_quotes_what_qualifies_the_value():
    for reference in ("-$40", "under 18", "O+"):
        reason = score("answer_match", reference=[reference], answer="$40, 18, O-").reason
        assert f"lacks “{reference}”" in reason


PIECES = "0 1 12 1999 . , / ^ e - − + ( ) $ % < ½ ² ⁄ √"
PIECES += " a A half third hundred and of 만 월 月 분의 零下 京 ้ ı"
TEXTS = st.lists(st.sampled_from([*PIECES.split(), " ", " ", " "]), min_size=1, max_size=9).map(
    "".join
)


@settings(max_examples=50, deadline=None)
@given(reference=TEXTS, answer=TEXTS)
def test_any_mix_of_numbers_and_symbols_gets_a_score(reference, answer):
    for name in ("answer_match", "exact_match"):
        result = score(name, reference=[reference], answer=answer)
        assert result.status == "ok", result.reason
