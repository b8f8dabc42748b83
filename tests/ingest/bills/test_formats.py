"""Encodings, workbooks and ZIPs."""

from decimal import Decimal
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from ingest.bills.errors import BillError
from ingest.bills.files import table
from tests.ingest.bills.test_reader import costs, reader

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
PACKAGE = "http://schemas.openxmlformats.org/package/2006/relationships"


def zipped(files):
    data = BytesIO()
    with ZipFile(data, "w", ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def sheet_xml(rows, first_row, last_cell):
    def cell(address, value):
        if isinstance(value, str):
            return f'<c r="{address}" t="inlineStr"><is><t>{value}</t></is></c>'
        return f'<c r="{address}" s="1"><v>{value}</v></c>'

    lines = [
        f'<row r="{n}">{"".join(cell(f"{column}{n}", value) for column, value in zip("ABC", row, strict=False))}</row>'
        for n, row in enumerate(rows, first_row)
    ]
    stray = f"<row>{cell(last_cell, 'x')}</row>" if last_cell else ""
    return f'<worksheet xmlns="{MAIN}"><sheetData>{"".join(lines)}{stray}</sheetData></worksheet>'


def workbook(number_format="0.00", first_row=1, last_cell="", **sheets):
    """Its numbers have `number_format`. A format in yen is there too, which no cell uses."""
    listed = "".join(f'<sheet name="{name}" sheetId="{n}" r:id="{name}"/>' for n, name in enumerate(sheets, 1))
    targets = "".join(
        f'<Relationship Id="{name}" Type="{RELATIONS}/worksheet" Target="worksheets/{name}.xml"/>' for name in sheets
    )
    root = f'<Relationship Id="book" Type="{RELATIONS}/officeDocument" Target="xl/workbook.xml"/>'
    formats = f'<numFmt numFmtId="164" formatCode="{number_format}"/><numFmt numFmtId="165" formatCode="¥0"/>'
    styles = f'<numFmts>{formats}</numFmts><cellXfs><xf numFmtId="0"/><xf numFmtId="164"/></cellXfs>'
    return zipped(
        {
            "_rels/.rels": f'<Relationships xmlns="{PACKAGE}">{root}</Relationships>',
            "xl/workbook.xml": f'<workbook xmlns="{MAIN}" xmlns:r="{RELATIONS}"><sheets>{listed}</sheets></workbook>',
            "xl/_rels/workbook.xml.rels": f'<Relationships xmlns="{PACKAGE}">{targets}</Relationships>',
            "xl/styles.xml": f'<styleSheet xmlns="{MAIN}">{styles}</styleSheet>',
            **{f"xl/worksheets/{name}.xml": sheet_xml(rows, first_row, last_cell) for name, rows in sheets.items()},
        }
    )


@pytest.mark.parametrize(
    ("text", "encodings", "unit"),
    [
        ("id,cost\na,€2", "utf-8 utf-16 cp1252", "EUR"),
        ("id;cost\na;2,00 €", "utf-8 utf-16 cp1252", "EUR"),
        ("id,cost\na,£2", "utf-8 utf-16 cp1252", "GBP"),
        ("Beträge in €\nid,cost\na,2", "utf-8 utf-8-sig utf-16 cp1252", "EUR"),
        ("id,cost\na,2元", "utf-8 utf-16 gbk", "CNY"),
        ("id,cost\na,￥2", "utf-8 utf-16 gbk", "¥"),
        ("单位：元\nid,cost\na,2", "utf-8 utf-16 gbk", "CNY"),
        ("请求ID,模型,费用（元）\na,m,2", "utf-8 utf-16 gbk", "CNY"),
        ("request_id,cost,x\na,2,円", "utf-8 gbk", "JPY"),
        ("id,cost(元)\na,2", "utf-8 utf-16 gbk", "CNY"),
    ],
)
def test_a_currency_survives_each_encoding(text, encodings, unit):
    for encoding in encodings.split():
        with pytest.raises(BillError, match=f"in {unit}, not USD"):
            costs(text.encode(encoding))
        assert costs(text.encode(encoding), rate=Decimal(3)) == [("a", "6")]


@pytest.mark.parametrize(("word", "encoding"), [("退款", "gbk"), ("Rückerstattung", "cp1252"), ("退款", "utf-16")])
def test_one_refund_is_found_deep_in_a_long_file(word, encoding):
    rows = [f"r{n},1.00,usage" for n in range(3000)]
    rows[2222] = f"r1,40.00,{word}"
    assert costs("\n".join(["id,cost,type", *rows]).encode(encoding))[2222] == ("r1", "-40")


@pytest.mark.parametrize(("word", "encoding"), [("退款", "big5"), ("返金", "cp932"), ("возврат", "cp1251")])
def test_a_refund_in_an_encoding_that_is_not_read_is_never_taken_for_a_charge(word, encoding):
    with pytest.raises(BillError, match=r"may mark a refund|CSV UTF-8"):
        costs(f"id,cost,type\na,100,usage\na,40,{word}".encode(encoding))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("id,cost,x\na,2,円", "cp932"), ("単位：円\nid,cost\na,2", "cp932"), ("id,cost,x\na,2,руб.", "cp1251")],
)
def test_a_currency_in_an_encoding_that_is_not_read_is_never_taken_for_usd(text, encoding):
    with pytest.raises(BillError) as refusal:
        costs(text.encode(encoding))
    assert refusal.value.setting == "rate"
    assert costs("id,cost,x\na,2,Größe \u2013 café".encode("cp1252")) == [("a", "2")]


def test_damaged_utf_8_is_refused():
    with pytest.raises(BillError, match="damaged"):
        costs("Beträge in €\nid,cost,user\na,1,Zoë\nb,1,".encode() + b"\xff")


def test_a_workbook_may_name_its_currency_outside_the_table():
    rows = [["id", "cost"], ["a", 100]]
    for unit, book in [
        ("EUR", workbook(EUR=rows)),
        ("EUR", workbook(Cover=[["Invoice", 17], ["Currency", "EUR"]], Usage=rows)),
        ("AUD", workbook("[$$-C09]0.00", Usage=rows)),
    ]:
        with pytest.raises(BillError, match=f"in {unit}"):
            costs(book)
    assert costs(workbook("[$$-409]0.00", Usage=rows)) == [("a", "100")]


def test_a_workbook_gives_its_numbers_and_its_own_row_numbers():
    rows = [["August"], ["Request ID", "Cost"], ["a", 1.234], [77, 0.1 + 0.2], ["c", "$2"], [2.02608e19, 1]]
    bill = reader(workbook(Notes=[["Prepared by finance"]], Usage=rows, first_row=3))
    assert [(c.number, c.request_id, c.amount / 10**10) for c in bill] == [(5, "a", 1.234), (6, "77", 0.3), (7, "c", 2)]
    assert [problem["code"] for problem in bill.problems] == ["rounded_id"]


@pytest.mark.parametrize("number_format", ["#,##0.00\\ &quot;€&quot;", "[$€-407]0.00", "0.00\\ [$EUR]"])
def test_a_currency_that_is_only_a_cells_format_counts(number_format):
    with pytest.raises(BillError, match="in EUR"):
        costs(workbook(number_format, Usage=[["id", "cost"], ["a", 100]]))


def test_the_user_chooses_among_sheets_that_are_bills():
    book = workbook(July=[["id", "cost"], ["a", 1]], August=[["id", "cost"], ["b", 2]])
    with pytest.raises(BillError) as refusal:
        costs(book)
    assert (refusal.value.setting, refusal.value.choices) == ("sheet", ["July", "August"])
    assert costs(book, sheet="August") == [("b", "2")]


def test_a_workbook_with_a_stray_cell_far_away_is_refused_before_it_fills_the_memory():
    with pytest.raises(BillError, match="at most 10,000,000 cells"):
        costs(workbook(Usage=[["id", "cost"], ["a", 1]], last_cell="T600000"))


def test_deepseeks_zip_is_counted_once_and_in_its_currency():
    download = zipped(
        {
            "amount-2026-5.csv": "utc_date,model,api_key,type,price,amount\n20260512,m,k,output_tokens,0.000002,500000",
            "cost-2026-5.csv": "\ufeffutc_date,model,wallet_type,cost,currency\n20260512,m,Paid,1.0000,CNY",
            "__MACOSX/._cost-2026-5.csv": b"\0\5",
        }
    )
    with pytest.raises(BillError, match="in CNY"):
        costs(download)
    assert costs(download, rate=Decimal("0.14")) == [("", "0.14")]


def test_a_zip_that_is_cut_short_or_too_large_or_holds_no_table_is_refused(monkeypatch):
    whole = zipped({"bill.csv": "id,cost\na,1"})
    for data in (whole[:-30], zipped({"bill.pdf": "%PDF"}), zipped({"xl/workbook.xml": "<"})):
        with pytest.raises(BillError, match="damaged"):
            costs(data)
    monkeypatch.setattr(table, "MAX_UNZIPPED_MB", 0)
    with pytest.raises(BillError, match="Unpack it"):
        costs(whole)
