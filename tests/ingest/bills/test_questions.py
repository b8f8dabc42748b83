"""Where two readings would give different money the reader asks, and elsewhere it does not."""

from decimal import Decimal

import pytest

from ingest.bills.errors import BillError
from ingest.bills.messages import paragraph
from ingest.bills.summary import Summary
from pricing.money import usd_text
from tests.ingest.bills.test_reader import reader

RATE = {"rate": Decimal(2)}
DAILY = "date,model,cost"


def total(text, **settings):
    summary = Summary("relay", reader(text, **settings))
    assert not summary.reader.problems
    return usd_text(summary.amount)


def notes(text, **settings):
    return paragraph(Summary("relay", reader(text, **settings)).notes)


@pytest.mark.parametrize(
    ("text", "answer", "expected"),
    [
        ("id,cost,x\na,3,EUR", RATE, "6"),
        ("id,cost,\na,3,gbp", RATE, "6"),
        ("id,cost,unit\na,3,KZT", RATE, "6"),
        ("id,cost,invoice_currency\na,$3,CAD", RATE, "6"),
        ("id,cost,account\na,3,CNY", RATE, "6"),
        ("id,cost,note\na,3,charged in EUR", RATE, "6"),
        ("id,cost,Tax (EUR)\na,3,1", RATE, "6"),
        ("id,cost\na,3\nTotal,€3", RATE, "6"),
        ("id,model,cost\n-,-,EUR\na,m,3", RATE, "6"),
        ("id,cost\na,3\nAll amounts in EUR", RATE, "6"),
        ("id,cost_usd,paid_in\na,3,EUR\nb,1,GBP", {"rate": Decimal(1)}, "4"),
        ("id,cost,amount\na,3,1200", {"cost_column": "cost"}, "3"),
        ("id,cost,net_cost\na,3,2", {"cost_column": "net_cost"}, "2"),
        ("id,cost,Amount due\na,3,2", {"cost_column": "amount due"}, "2"),
        ("id,cost,cost_eur\na,3,3", {"cost_column": "cost"} | {"rate": Decimal(1)}, "3"),
        ("id,price,quantity\na,3,1000", {"cost_column": "price"}, "3"),
        ("id,amount\na,3000", {"cost_column": "amount"}, "3000"),
        ("id,cost,refunded\na,3,1", {"cost_column": "cost"}, "3"),
        (f"{DAILY},Trace ID\n2026-08-15,m,3,t1", {"id_column": "Trace ID"}, "3"),
        (f"{DAILY},x\n2026-08-15,m,3,req_1", {"id_column": "none"}, "3"),
        (f"{DAILY},Beleg\n2026-08-15,m,3,9fk2m1x8\n2026-08-15,m,1,2kd81ms0", {"id_column": "Beleg"}, "4"),
        ("id,ref,cost\n1,chatcmpl-1,3", {"id_column": "ref"}, "3"),
        ("time,model,cost\n2026-08-15 10:00,m,3", {"id_column": "none"}, "3"),
        ("id,cost,memo\na,3,\na,1,Refund for a timeout", {"refund_word": "refund"}, "2"),
        ("id,cost,topic\na,3,\nb,1,refund", {"refund_word": "none"}, "4"),
        ("id,type,cost\na,phí,3\na,hoàn tiền,1", {"refund_word": "hoàn tiền"}, "2"),
        ("id,type,cost\nb,adjustment,1\na,Charge,3", {"refund_word": "adjustment"}, "2"),
        ("id,type,cost,x\na,2,3,v6\na,6,1,", {"refund_word": "6"}, "2"),
        (f"{DAILY},收支\n2026-08-15,m,3,支出\n2026-08-15,m,1,收入", {"refund_word": "收入"}, "2"),
        ("id,amount,unit\na,3,tokens", {"cost_column": "amount"}, "3"),
        ("id,cost ($000)\na,3", RATE, "6"),
        ("id,cost,x\na,3,zł", RATE, "6"),
        ("id,cost\na,3 kr", RATE, "6"),
        (f"{DAILY}\n2026-08-15,m,-3", {"negative": "charges"}, "3"),
        ("id,type,cost\na,usage,-3\na,refund,1", {"negative": "charges"}, "2"),
        ("Date (Tokyo),model,cost\n2026-08-15,m,3", {"time_zone": "Asia/Tokyo"}, "3"),
        (f"Time zone: India\n{DAILY}\n2026-08-15,m,3", {"time_zone": "Asia/Kolkata"}, "3"),
        ("Date (PST),model,cost\n2026-08-15,m,3", {"time_zone": "America/Los_Angeles"}, "3"),
        ("date,model,type,price,amount\n2026-08-15,m,output_tokens,0.000002,500000", RATE, "2"),
    ],
)
def test_a_doubt_is_put_to_the_user_whose_answer_settles_it(text, answer, expected):
    with pytest.raises(BillError) as refusal:
        total(text)
    assert refusal.value.setting == next(iter(answer))
    assert total(text, **answer) == expected


@pytest.mark.parametrize(
    "text",
    [
        "id,cost,user,app,region\na,3,Yuan,PHP,ALL",
        "Please try again\nid,cost\na,3",
        "id,cost_usd,note\na,3,about €2.70",
        "id,cost,total\na,3,3",
        "id,cost,billed,fee\na,3,yes,",
        "id,input_cost,list_price,unit_price,total_tokens,total_cost\na,1,4,0.1,900,3",
        "id,Original Cost,total_cost,Billed Cost\na,4,4,3",
        "id,cost,feature,refunded\na,3,refund,0.00",
        "id,cost,memo\na,4,\na,-1,refund",
        "id,type,cost\na,usage,3\n,Top-up,50",
        "id,type,cost\na,DR,4\na,CR,1",
        "id,type,cost\na,ｃｈａｒｇｅ,4\na,ｒｅｆｕｎｄ,1",
        "id,direction,cost\na,debit,4\na,credit,1",
        "id,type,cost\na,usage,1\na,cache_read,1\na,Web search,1",
        "id,type,cost,country\na,Live,1,KR\nb,WS,2,US",
        f"{DAILY}\n2026-08-15,m,3\n2026-08-15,All models,3",
        "id,type,cost\na,Charge,4\na,Credit,1",
        "```\nid,cost\n,USD\na,3\n```",
        f"{DAILY}\n2026-08-15,m,3\n2026-08-15,Total,3",
        f"{DAILY},user_id,api_key_id,token_type\n2026-08-15,m,3,user-8f2k1m9x,key_9d8s7f6g,input_cache_write_5m",
        "Date (YYYY-MM-DD),model,cost\n2026-08-15,m,3",
        "Date,Model,Cost,Cost to you\n2026-08-15,m,$4,$3",
    ],
)
def test_no_question_is_asked_where_there_is_no_doubt(text):
    assert total(text) == "3"


def test_what_cursors_plan_includes_is_no_charge():
    rows = [("Included", "Included"), ("Included in Pro", "0.31"), ("Errored, No Charge", "-"), ("On-Demand", "0.11")]
    text = "Date,Cloud Agent ID,Kind,Model,Cost\n"
    text += "".join(f'2026-04-09T18:02:13.576Z,bc-19a9b74b,"{kind}",m,{cost}\n' for kind, cost in rows)
    assert total(text) == "0.11" and "counted as $0: 3." in notes(text)


def test_the_notes_say_what_was_assumed_and_what_does_not_add_up():
    assert "names no currency" in notes("id,cost\na,3") and "names no currency" not in notes("id,cost\na,$3")
    assert "its total as 60 USD, but its rows come to 140 USD" in notes("id,cost,x\na,100,D\na,40,C\nTotal,60")
    assert "its total" not in notes("id,cost\na,1\nSubtotal,1\nb,2\nSubtotal,2")
