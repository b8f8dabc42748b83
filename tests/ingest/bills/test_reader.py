from decimal import Decimal
from io import BytesIO

import pytest

from ingest.bills.errors import BillError
from ingest.bills.files.reader import BillReader
from ingest.bills.files.settings import Settings
from ingest.bills.messages import paragraph, sentence
from pricing.money import usd_text
from pricing.times import moment


def reader(text, **settings):
    return BillReader(lambda: BytesIO(text if isinstance(text, bytes) else text.encode()), Settings(**settings))


def costs(text, **settings):
    return [(charge.request_id, usd_text(charge.amount)) for charge in reader(text, **settings)]


def times(*cells, **settings):
    text = "date;model;cost\n" + "".join(f"{cell};m;1\n" for cell in cells)
    return [f"{moment(charge.timestamp):%Y-%m-%d %H:%M}" for charge in reader(text, **settings)]


@pytest.mark.parametrize(
    "text",
    [
        "request_id,cost\na,0.04\nb,1234.5\n",
        "\ufeffRequest ID;Cost (USD)\r\na;0,04\r\nb;1.234,50\r\n",
        'Usage, August\n\n,,\nID,Total Cost,\na,$0.04,\n,,\nb,"$1,234.50",\nTotal,1234.54\n',
        "sep=\t\ncost_cny\tcostUsd\tgeneration_id\n9\t4E-2\ta\n9\t1 234.5 USD\tb",
        'request_id,cost\r"=""a""", .04\rrequest_id,cost\rb,1234.50\r',
        "请求ID,费用（美元）\na,0.04\nb,1234.5\n",
        "id,user,cost\na,Zoë,0.04\nb,,1234.5\n".encode("cp1252"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(text):
    bill = reader(text)
    assert [(c.request_id, usd_text(c.amount)) for c in bill] == [("a", "0.04"), ("b", "1234.5")] and not bill.problems


def test_openrouter_adds_what_the_callers_own_key_was_charged():
    text = "generation_id,cost_total,cost_cache,byok_usage_inference\na,0.01,-0.5,0.2\nb,0.3,,\nc,,,0.1\n"
    assert costs(text) == [("a", "0.21"), ("b", "0.3"), ("c", "0.1")]


def test_unknown_columns_are_chosen_by_the_user():
    with pytest.raises(BillError) as refusal:
        costs("August\nRef,Betrag\na,1\n")
    assert (refusal.value.setting, refusal.value.choices) == ("cost_column", ["Ref", "Betrag"])
    assert costs("August\nRef,Betrag\na,1\n", id_column="ref", cost_column="Betrag") == [("a", "1")]


@pytest.mark.parametrize(
    "text",
    [
        "id,cost_eur\na,2",
        "id,Cost (XOF)\na,2",
        "id,credits\na,2",
        "id,quota\na,2",
        "id,cost_usd_cents\na,2",
        "id,cost,currency\na,$2,cad",
        "id,cost\na,¥2",
        "id,cost\na,A$2",
        "All amounts in CNY\nid,cost\na,2",
        "id,cost\na,€2".encode("cp1252"),
    ],
)
def test_another_unit_needs_a_rate(text):
    with pytest.raises(BillError) as refusal:
        costs(text)
    assert refusal.value.setting == "rate"
    assert costs(text, rate=Decimal("0.14")) == [("a", "0.28")]


def test_mixed_currencies_are_refused():
    with pytest.raises(BillError, match=r"Line 3.*mixes USD and EUR"):
        costs("id,cost,currency\na,1,usd\nb,1,eur", rate=Decimal(2))


def test_a_number_with_two_readings_is_settled_by_its_column_or_by_the_user():
    assert costs("id,cost\na,1.234") == [("a", "1.234")]
    assert costs("id;cost\na;1.234\nb;0,5")[0] == ("a", "1234")
    assert costs("id;cost\na;1,234\nb;0,5")[0] == ("a", "1.234")
    assert costs("id;cost\na;1,234", decimal="comma") == [("a", "1.234")]
    for text in ("id;cost\na;1.234", 'id,cost\na,"1,234"', "id;cost\na;1,234\nb;0,5\nc;0.5"):
        with pytest.raises(BillError, match=r"Line 2: 1.234 may have decimals or thousands"):
            costs(text)


@pytest.mark.parametrize(
    "cell",
    [
        "2026-08-15T13:30:00Z",
        "2026-08-15 21:30:00+08:00",
        "2026-08-15 13:30:00 UTC",
        "1786800600",
        "15.08.2026 13:30",
        "8/15/26 1:30 PM",
        "15/08/2026 13:30:00",
        "2026/8/15 13:30",
        "Aug 15, 2026, 1:30 PM",
        "15-Aug-26 13:30",
        "2026年8月15日 13:30",
        "46249,5625",
    ],
)
def test_dates_are_read_in_any_spelling(cell):
    assert times(cell) == ["2026-08-15 13:30"]


def test_a_date_with_two_readings_is_settled_by_its_column_or_by_the_user():
    assert times("01/02/2026", "13/02/2026")[0] == times("01/02/2026", dates="day-first")[0] == "2026-02-01 00:00"
    assert times("01/02/2026", "01/13/2026")[0] == "2026-01-02 00:00"
    with pytest.raises(BillError, match="Line 2: 01/02/2026 may have its day or its month first"):
        times("01/02/2026")
    assert times("August 2026", "15") == []


def test_a_request_keeps_its_charge_when_its_time_is_in_doubt():
    bill = reader("id,time,cost\na,01/02/2026,1")
    assert [charge.timestamp for charge in bill] == [None] and "times are left out" in paragraph(bill.notes())


def test_bad_rows_are_named_by_line_and_the_others_are_kept():
    bill = reader('id,cost\na,1\nb,NaN\n,1\nc\nd,0,5\n2.02608E+19,1\ne,1e30\n"f"x,1\ng,(2)\n"h,1\ni,1\n')
    assert [(charge.request_id, usd_text(charge.amount)) for charge in bill] == [("a", "1"), ("g", "-2")]
    assert [problem["line"] for problem in bill.problems] == [3, 4, 5, 6, 7, 8, 9, 11]
    assert "lines 11 to 12" in sentence(bill.problems[-1])


@pytest.mark.parametrize("data", [b"", "id,cost\na,1".encode("utf-16-le"), b"PK\3\4\0\0", b"x" * 2**21])
def test_what_is_no_table_is_refused(data):
    with pytest.raises(BillError, match=r"empty|is not an .xlsx workbook or CSV"):
        costs(data)


@pytest.mark.parametrize(
    ("cell", "usd"), [("0E-6176", "0"), (" $-   ", "0"), ("1,E-05", "0.00001"), ("1,5E-05", "0.000015"), ("3.", "3")]
)
def test_zero_and_scientific_notation_are_read_as_billers_and_spreadsheets_write_them(cell, usd):
    assert costs(f"id;cost\na;{cell}\nb;-\nc;1e9999\nd;.") == [("a", usd)]


@pytest.mark.parametrize("label", ["Total (2 requests)", "TOTAL USD", "Grand Total:", "Gesamt", "Totaal", "总计："])
def test_a_total_row_is_no_charge(label):
    assert costs(f"id,cost\ntotal-7,1\nsummary,2\n{label},3") == [("total-7", "1"), ("summary", "2")]


def test_a_summary_above_the_table_is_not_its_header():
    assert costs("Date:,2026-08-31,Currency:,USD,Total:,$5.00\n\nrequest_id,cost\na,5") == [("a", "5")]


def test_a_currency_named_below_the_table_needs_a_rate():
    with pytest.raises(BillError, match="in EUR"):
        costs("id,cost\na,1\nAll amounts in EUR")


def test_a_row_whose_type_is_refund_is_negative_whatever_its_sign():
    assert [usd for _, usd in costs("id,type,cost\na,6,1\na,Refund,0.4\na,refund,-0.1")] == ["1", "-0.4", "-0.1"]
    assert costs("request_id,type,quota\na,2,500\na,6,100", rate=Decimal("0.01")) == [("a", "5"), ("a", "-1")]


def test_openais_day_survives_a_spreadsheet_rounding_its_unix_time():
    (charge,) = reader("start_time,start_time_iso,amount_value\n1.79E+09,2026-08-15T00:00:00+00:00,1")
    assert f"{moment(charge.timestamp):%F}" == "2026-08-15"
