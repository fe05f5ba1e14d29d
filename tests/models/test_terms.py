import sqlite3

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bardo_models.terms import terms, wanted


def found(query, text):
    held = set(terms(text))
    return [not held.isdisjoint(forms) for forms in wanted(query)]


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("refunding", "Refunds take a week"),
        ("what is the refund?", "Refunded in full"),
        ("cafe zurich lodz", "Café in Zürich or Łódź"),
        ("ＲＥＦＵＮＤ ３０", "refund in 30 days"),  # noqa: RUF001
        ("Rechnungen", "Die Rechnung ist am Montag fällig"),
        ("rembourser", "Le client est remboursé sous huit jours"),
        ("devolucion", "Las devoluciones se pagan en una semana"),
        ("PayPal", "Die Zahlung mit PayPal ist sicher"),
        ("возвраты", "Срок возврата две недели"),
        ("退款", "退款期限是三十天"),
        ("猫", "不要喂猫吃巧克力"),
        ("返金は", "返金の期限は30日です"),
        ("คืนเงิน", "การคืนเงินใช้เวลาเจ็ดวัน"),
        ("환불", "환불은 일주일 걸립니다"),
        ("किताब", "किताबें मेज़ पर हैं"),
        ("IT", "Ask IT for a laptop"),
        ("err_4012", "ERR-4012 means a lost card"),
        ("refund", "re\u00adfund"),
    ],
)
def test_a_word_is_found_in_any_of_its_forms(query, text):
    assert set(found(query, text)) == {True}


@pytest.mark.parametrize(
    ("query", "text"),
    [
        ("what is the weather like?", "What the refund is like"),
        ("plane", "Follow the plan"),
        ("Wie ist das Wetter?", "Das ist die Rechnung"),
        ("天气是什么", "退款期限是什么"),
        ("天気はどうですか", "返金はどうですか"),
    ],
)
def test_common_words_and_lookalikes_find_nothing(query, text):
    assert set(found(query, text)) == {False}


def test_a_code_is_more_than_its_parts():
    assert sum(found("bay 12-34", "bay 12-34")) > sum(found("bay 12-34", "bay 34-12"))


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text())
def test_any_text_finds_itself_and_its_terms_pass_whole_through_fts5(text):
    assert all(found(text, text))
    db = sqlite3.connect(":memory:")
    db.executescript(
        "CREATE VIRTUAL TABLE t USING fts5(x, tokenize=ascii); CREATE VIRTUAL TABLE v USING fts5vocab(t, row)"
    )
    db.execute("INSERT INTO t VALUES (?)", [" ".join(terms(text))])
    assert {term for (term,) in db.execute("SELECT term FROM v")} == set(terms(text))
    db.close()
