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
    "signs in words": """
        up 5% | down 5%
        increased by 5% | decreased by 5%
        rose 5% | fell by about 5%
        a 5% increase | a 5% decrease | a rise of 6%
        $40 profit | $40 loss
        a surplus of $2 million | a $2 million deficit
        40°N | 40°S | 40° E
        74° E | 74 degrees west
        40°26′N | 40°26′S
    """,
    "units": """
        5 mg | 5 mcg | 5 g | 5 ng | 5 ml | 5 IU | 5 tablets of 1 mg
        5mg | 5µg
        5 mW | 5 MW | 5 kW | 5 kWh | 5 watts
        5 Mb | 5 MB | 5 GB | 5 kilobytes
        100 Mbps | 100 MBps
        5 ms | 5 seconds | 5 minutes
        5 mg/kg | 5 mg/ml | 5 mg per day
        2 tsp | 2 tbsp
        5% | 5 percentage points | 5 basis points
    """,
    "notations": """
        €1.000 | €1 | €1,50 | €150
        1.000 € | 1 €
        1.10 | 1.1.0 | 1.1.1 | 1.10.0
        Python 3.10 | Python 3.1
        v3.10 | v3.1
        $0.50 | 5 cents | 50 pence | $50
        1k | 1 | 1 500
        3 pm | 03:00 | 16:00 | 3:30 pm
        12 am | 12:30 pm
        50% | 0.05 | 0.5 kg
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
        (B) Paris | (C) Paris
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
    "signs in words": """
        up 5% | Up 5 percent
        40°N | 40° N
    """,
    "units": """
        5 MB | 5 mb
        5 kWh | 5 kwh | 5 KWH
        5 mg | 5 MG
        5 percentage points | 5%p
    """,
    "notations": """
        €17.50 | 17,50 € | €17,50 | 17.5 euros | EUR 17,50
        €1.000 | €1,000 | 1.000 € | 1 000 € | €1.000,00
        €1.250 million | €1,250,000 | 1.250.000 €
        5.5% | 5,5 %
        $0.50 | 50 cents | 50¢ | fifty cents
        £0.20 | 20 pence
        1000 | 1 000 | 1\u202f000 | 1k | 1K
        12,500 | 12 500 | 12.5k
        3 pm | 15:00 | 3:00 PM | 3 p.m. | 3pm
        12:30 am | 00:30
        50% | 0.5 | .50 | 50 percent
        five | ﬁve | ﬁve. | 5
        55 | ﬁfty-ﬁve
        filter | ﬁlter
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
        25% | 25 percent | 25 per cent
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
    ("10", "5 to 10"),
    ("5 to 10", "5-10"),
    ("7", "He was 7 or 8 years old."),
    ("10", "It rose from 5 to 10."),
    ("3", "3-1"),
    ("50%", "It is 0.5, or 50%."),
    ("25%", "It is 25."),
    ("25%", "25 would be my answer."),
    ("30 days", "It takes 30 business days."),
    ("5 mcg", "Take 5 µg."),
    ("5 MW", "It makes 5 megawatts."),
    ("5 kWh", "It holds 5 kilowatt-hours."),
    ("increased by 5%", "It rose 5%."),
    ("down 5%", "Profit fell by 5%."),
    ("$40 loss", "It was -$40."),
    ("40°S", "At 40 degrees south."),
    ("3.10", "It is 3.1."),
    ("2018", "On 18.05.2018."),
    ("200", "On May 18 200 people came."),
    ("10:30 pm", "At 10:30."),
    ("18 years", "At 18 you can vote."),
    ("20°C", "It is 20 degrees."),
    ("5 W", "It draws 5 watts."),
    ("40° N", "It lies at 40° north."),
    ("300 K", "It is 300K."),
    ("401(k)", "A 401k."),
    ("(B) Paris", "It is Paris."),
    ("(B) Paris", "(A) Lyon is wrong. The answer is (B) Paris."),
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
    ("20 degrees Celsius", "It is 20°C."),
    ("北京", "会议是在北京开的。"),
    ("上海", "他去了上海工作。"),
    ("Běijīng", "Beijing"),
    ("किताब", "ये किताबें हैं।"),
]
NOT_STATED = [
    ("-$40", "The fee ($40) is due."),
    ("-5", "Pages 3-5."),
    ("5", "5 or 6"),
    ("6", "Either five or six."),
    ("5", "5 to 10"),
    ("5 days", "The answer is 5-10 days."),
    ("$5", "Between $5 and $10."),
    ("5%", "There are 5 banks."),
    ("5 mg", "Take 5 tablets."),
    ("50%", "It took 0.5 attempts."),
    ("$0.50", "It is 50."),
    ("15:00", "It is 3."),
    ("3 pm", "It is not 15:00."),
    ("3.10", "It is version 3.1."),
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
    ("20 degrees Celsius", "It is 20°F."),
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
        5% | 5
        at least 18 | 18
    """
    same = """
        Once Upon A Time | once upon a time
        A dog | the dog | dog
        3.10 | 3.1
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


@pytest.mark.parametrize(
    ("reference", "answer", "passes_after", "fails_after"),
    [
        ("3.10", "3.1", "What is the ratio?", "Which version added it?"),
        ("50%", "0.5", "What is the chance?", "What percentage is left?"),
    ],
)
def test_the_question_says_how_to_read_a_bare_decimal(reference, answer, passes_after, fails_after):
    case = {"reference": [reference], "answer": answer}
    assert score("answer_match", question=passes_after, **case).value == 1
    assert score("answer_match", question=fails_after, **case).value == 0


def test_the_evidence_keeps_its_place_after_a_ligature():
    answer = "The oﬃce has ﬁve."
    result = score("answer_match", reference=["five"], answer=answer)
    assert [answer[start:end] for _, start, end in result.spans] == ["ﬁve"]


def test_the_reason_quotes_what_qualifies_the_value():
    for reference in ("-$40", "under 18", "O+"):
        reason = score("answer_match", reference=[reference], answer="$40, 18, O-").reason
        assert f"lacks “{reference}”" in reason


PIECES = "0 1 12 1999 . , / ^ e - − + ( ) $ % < ½ ² ⁄ √"
PIECES += " 000 € : k K pm cents or to ° N MW ﬁ"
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
