"""Whether an answer states a reference."""

import pytest

from tests.support.scoring import score

STATED = [
    ("Wilhelm Conrad Röntgen", "The prize went to Wilhelm Rontgen in 1901."),
    ("Abraham Lincoln", "It was President Lincoln."),
    ("Matthew Gregory Wise", "Greg Wise played him."),
    ("P. V. Sindhu", "PV Sindhu won."),
    ("B. R. Ambedkar", "Bhimrao Ramji Ambedkar"),
    ("the 90s", "In the early 1990s."),
    ("mining", "The main industry ismining."),
    ("R.E.M.", "The band R. E. M. did."),
    ("United States", "In the U.S."),
    ("UK", "The United Kingdom."),
    ("Tchaikovsky", "By Tchaikovski."),
    ("copper (Cu)", "Mostly copper."),
    ("21", "There are twenty-one."),
    ("four", "It has 4."),
    ("105", "One hundred and five."),
    ("1,200", "One thousand two hundred."),
    ("3rd", "The third."),
    ("1,500,000", "About 1.5 million people."),
    ("25%", "25 percent"),
    ("5 km", "It is 5 kilometres long."),
    ("Henry VIII", "Henry the Eighth"),
    ("May 18, 2018", "On the 18th of May 2018."),
    ("May 18, 2018", "2018-05-18"),
    ("November 2, 2016", "It began in Nov 2016."),
    ("the 1970s", "In 1974."),
    ("1996-97", "From 1996 to 1997."),
    ("Paris", "Not Lyon, but Paris [2]."),
    ("no", "No, it is not."),
    ("서울", "대한민국의 수도는 서울특별시입니다."),
    ("1989년 2월 15일", "1989년 2월 15일에 일어났다."),
    ("35,000원", "3만 5천원입니다."),
    ("김대중", "김 대중 대통령입니다."),
    ("三百五十", "350"),
    ("세 명", "3명입니다"),
    ("1949年10月1日", "一九四九年十月一日"),
    ("Vitamin A", "It is vitamin A."),
    ("$50", "50 dollars"),
    ("北京", "中国的首都是北京。"),
    ("<", "Use < here."),
]
NOT_STATED = [
    ("May 18, 2018", "It came out on May 18, 2019."),
    ("May 18, 2018", "It came out on May 19, 2018."),
    ("May 18, 2018", "It came out in June 2018."),
    ("May 18, 2018", "18 critics saw it on May 3, 2018."),
    ("the 1998 World Cup in France", "The 2002 World Cup in France."),
    ("Apollo 11 lunar module", "The Apollo 12 lunar module."),
    ("Henry VIII", "Henry VII"),
    ("3.5", "35"),
    ("-5", "It is 5."),
    ("1983", "There were 19831."),
    ("2 million", "2 billion"),
    ("5 km", "5 miles"),
    ("2", "It is unknown [2]."),
    ("George Washington", "George Bush"),
    ("John Adams", "It was Samuel Adams."),
    ("J. K. Rowling", "It was Peter Rowling."),
    ("visible", "It is invisible."),
    ("Pope John Paul II", "Pope John Paul I"),
    ("North Korea", "South Korea"),
    ("Austria", "Australia"),
    ("Iceland", "Ireland"),
    ("Iran", "Iraq"),
    ("Niger", "Nigeria"),
    ("India", "Indiana"),
    ("Paris", "It is not Paris."),
    ("Paris", "I don't know."),
    ("Paris", ""),
    ("no", "Yes, there is no doubt."),
    ("C++", "C"),
    ("서울", "부산입니다"),
    ("1989년 2월 15일", "1989년 3월 15일입니다."),
    ("北京", "南京"),
    ("1945년 8월 15일", "1945년 8월 16일입니다"),
    ("1949年10月1日", "1949年10月2日"),
    ("Hepatitis A", "Hepatitis B, a virus"),
    ("9 am", "9 pm"),
    ("오전 9시", "오후 9시입니다"),
    ("14일", "14개월입니다"),
    ("$50", "€50"),
    ("가능합니다", "불가능합니다"),
    ("인도", "인도네시아입니다"),
    ("十", "二十"),
    ("서울", "서울이 아니라 부산입니다"),
    ("hypertension", "hypotension"),
    ("30 days", "It is 14 days, see page 30."),
]


@pytest.mark.parametrize(("pairs", "expected"), [(STATED, 1), (NOT_STATED, 0)])
def test_names_numbers_and_dates(pairs, expected):
    results = {pair: score("answer_match", reference=[pair[0]], answer=pair[1]) for pair in pairs}
    assert {pair: s.reason for pair, s in results.items() if s.value != expected} == {}


def test_repeating_the_question_is_no_answer():
    case = {"question": "Which tower is in Paris?", "reference": ["Eiffel Tower in Paris"]}
    assert score("answer_match", answer="A tower in Paris.", **case).value == 0
    assert score("answer_match", answer="Eiffel's.", **case).value == 1


def test_the_evidence_is_the_stated_text_or_what_is_lacking():
    answer = "😀 It opened on May 18, 2018, in Rome."
    result = score("answer_match", reference=["x", "18 May 2018"], answer=answer)
    assert [answer[start:end] for _, start, end in result.spans] == ["May 18, 2018"]
    assert "lacks “2019”" in score("answer_match", reference=["May 2019"], answer=answer).reason
