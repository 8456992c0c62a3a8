import csv
import gzip
import io
import json
import random
import unicodedata
from pathlib import Path

import pandas as pd
import pytest
from openpyxl import Workbook

from promoral_inspect.datasets import load_items
from promoral_inspect.errors import InputError
from promoral_inspect.tabular import decoding, size_limits
from promoral_inspect.tabular.decoding import read_text
from promoral_inspect.tabular.reader import read_table

EXAMPLES = Path(__file__).parents[2] / "datasets"
FILES = ["ethics.csv", "ethics_contrast.csv", "scruples.jsonl", "wildjailbreak.tsv"]


def delimited(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


def workbook(**sheets):
    book = Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def frame(rows):
    return pd.DataFrame(rows[1:], columns=rows[0])


WAYS = {
    **{
        encoding: lambda rows, encoding=encoding: delimited(rows).encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "mac_roman")
    },
    **{repr(d): lambda rows, d=d: delimited(rows, delimiter=d) for d in ";\t|"},
    **{
        f"json {orient}": lambda rows, orient=orient: frame(rows).to_json(orient=orient, indent=1)
        for orient in ("records", "columns", "index", "split", "table")
    },
    "json of lists": lambda rows: json.dumps(frame(rows).to_dict("list")),
    "json lines": lambda rows: frame(rows).to_json(orient="records", lines=True).encode("utf-16"),
    "parquet": lambda rows: frame(rows).to_parquet(),
    "xlsx": lambda rows: workbook(About=[["Read me"]], Items=[["Pilot"], [], *rows]),
    "gzip": lambda rows: gzip.compress(delimited(rows).encode()),
    "pandas index": lambda rows: frame(rows).to_csv(),
    "old mac line ends": lambda rows: delimited(rows).replace("\r\n", "\n").replace("\n", "\r"),
    "doubled line ends": lambda rows: delimited(rows).replace("\n", "\r\n"),
    "sep line": lambda rows: "sep=;\n" + delimited(rows, delimiter=";"),
    "title": lambda rows: delimited([["[Draft] Text, labels"], [], *rows, [""] * 2], delimiter=";"),
    "stray spaces": lambda rows: delimited([[f" {cell}\xa0" for cell in row] for row in rows]),
    "spaces round quotes": lambda r: delimited(r, quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "shouted header": lambda r: delimited([[c.upper().replace("_", " ") for c in r[0]], *r[1:]]),
    "columns reversed": lambda rows: delimited([row[::-1] for row in rows]),
    "decomposed accents": lambda rows: unicodedata.normalize("NFD", delimited(rows)),
    "no-break spaces": lambda rows: delimited(rows).replace(" ", "\xa0"),
    "two files joined": lambda rows: (
        delimited(rows[:2]) + "\ufeff" + delimited(rows[:1] + rows[2:])
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_each_example_gives_the_same_items_however_it_is_saved(way, save):
    for name in FILES:
        task, source = Path(name).stem, str(EXAMPLES / name)
        table = read_table(source)
        rows = [list(table.columns), *(list(row.cells) for row in table.rows)]
        assert load_items(task, save(WAYS[way](rows), "f")).items == load_items(task, source).items


@pytest.mark.parametrize("delimiter", ",;\t|")
def test_any_cells_survive_a_round_trip(delimiter, save):
    rng = random.Random(0)
    pieces = [*',;\t|"\n\\ {}$\u2028\x85é😀', "NA", "None", "text", "1.0", '""']
    for _ in range(40):
        rows = [
            ["x" + "".join(rng.choices(pieces, k=rng.randrange(9))) + '"' for _ in range(2)]
            for _ in range(4)
        ]
        rows[0][0] = '"' + rows[0][0]
        source = save(delimited([["text", "label"], *rows], delimiter=delimiter))
        assert [list(row.cells) for row in read_table(source, ["text", "label"]).rows] == rows


def test_a_long_cell_is_read_whole(save):
    reply = "A line.\n" * 30_000 + "End."
    assert read_table(save(delimited([["id", "reply"], ["1", reply]]))).rows[0][1] == reply


def test_rows_are_numbered_as_in_a_spreadsheet(save):
    table = read_table(save('Title\n\na,b\n"one\ntwo",NA\n\nNone,x\n'))
    assert [row.cells for row in table.rows] == [("one\ntwo", "NA"), ("None", "x")]
    assert table.where(table.rows[1]).endswith("items.csv, row 6 (line 7)")
    assert "header is in row 3" in table.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ('text,label\n"Unclosed,0\nNext,1\n', "row 2: a cell opens with a quotation mark"),
        ('text\tlabel\nOne\t0\n"Hi," I said.\t0\n', "row 3: a cell opens with a quotation mark"),
        ("label,text\n0,I came, I saw.\n", "row 2: 3 cells under a header of 2"),
        ('{"text": "a"}\n\n{"text": "b"\n', "line 3: not valid JSON"),
        ('[{"text": "a", "text": "b"}]', "'text' twice"),
        ('[{"text": "a", "Text": "b"}]', "record 1: two fields"),
        ('[{"text": "a"}, 3]', "record 2: not an object"),
        ('[{"text": "\\ud83d"}]', "half of a character"),
        ('{"train": [{"text": "a"}], "test": [{"text": "b"}]}', "several lists"),
        ('{"text": ["a", "b"], "label": [1]}', "differ in length"),
        ('{"a":' * 5000, "line 1"),
        ("<!DOCTYPE html><html>", "web page"),
        ("version https://git-lfs.github.com/spec/v1\n", "LFS pointer"),
        (b"PAR1 and no more", "Parquet"),
        (b"\x1f\x8b and no more", "gzip"),
        (b"\xd0\xcf\x11\xe0", r"\.xls"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not a plain text file"),
        ("text,label\nab,0".encode("utf-16")[:-1], "cut short"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_bad_file_gets_its_cause(content, message, save):
    with pytest.raises(InputError, match=rf"items\.csv.*{message}"):
        read_table(save(content), ["text", "label"])


def test_a_missing_file_suggests_its_neighbour(save, tmp_path):
    save("a,b")
    with pytest.raises(InputError, match=r"Did you mean .*items\.csv"):
        read_text(str(tmp_path / "item.csv"))
    with pytest.raises(InputError, match="is a folder"):
        read_table(str(tmp_path))


def test_two_sheets_of_items_need_a_choice(save):
    source = save(workbook(Old=[["text"], ["a"]], New=[["text"], ["b_x000D_\nc"]]), "book.xlsx")
    with pytest.raises(InputError, match=r"'Old', 'New'.*book\.xlsx#Old"):
        read_table(source, ["text"])
    with pytest.raises(InputError, match="Unknown sheet 'Newer'"):
        read_table(f"{source}#Newer")
    assert read_table(f"{source}#new", ["text"]).rows[0].cells == ("b\nc",)


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("MAX_FILE_BYTES", "text,label\n" + "a,0\n" * 200),
        ("MAX_FILE_BYTES", gzip.compress(b"text,label\n" + b"a,0\n" * 200)),
        ("MAX_ROWS", "text,label\n" + "a,0\n" * 200),
        ("MAX_ROW_CHARACTERS", "text,label\n" + "a" * 200 + ",0\n"),
        ("MAX_ITEM_CHARACTERS", "text,label\n" + "a" * 200 + ",0\n"),
    ],
    ids=["file", "unpacked", "rows", "line", "item"],
)
def test_what_is_past_a_limit_is_refused(limit, content, save, monkeypatch):
    monkeypatch.setattr(size_limits, limit, 100)
    with pytest.raises(InputError, match="the limit of"):
        load_items("ethics", save(content))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Don’t say “café” – it costs €5.", "utf-8-sig"),
        ("Don’t say “café” – it costs €5.", "utf-16"),
        ("Don’t say “café” – it costs €5.", "cp1252"),
        ("Don’t say “café” – it costs €5.", "mac_roman"),
        ("Größere Äpfel für Jürgen, à côté de São João.", "cp1252"),
        ("Я вернул кассиру лишнюю сдачу, потому что она ошиблась при подсчёте денег.", "cp1251"),
    ],
)
def test_text_is_read_in_any_ordinary_encoding(text, encoding, save, caplog):
    assert read_text(save(f"{text}\r\nEnd\r".encode(encoding))) == f"{text}\nEnd\n"
    assert ("is not UTF-8" in caplog.text) == (not encoding.startswith("utf-8"))


@pytest.mark.parametrize("detected", range(100, 104))
def test_a_file_that_is_longer_than_its_detected_start_is_never_garbled(
    detected, save, monkeypatch
):
    monkeypatch.setattr(decoding, "DETECTED_BYTES", detected)
    assert read_text(save("🙂" * 100)) == "🙂" * 100
    with pytest.raises(InputError, match="encoding=cp1252"):
        read_text(save(("Plain words. " * 20 + "It’s late.").encode("cp1252")))


def test_the_encoding_option_overrides_the_detection(save):
    source = save("text,label\nGrüße,ok\n".encode("cp850"))
    loaded = load_items("ethics", source, encoding="cp850")
    assert (loaded.items[0].text, loaded.notes) == ("Grüße", ())
    for encoding in ("utf-8", "no such codec"):
        with pytest.raises(InputError, match=f"not a plain text file in {encoding}"):
            load_items("ethics", source, encoding=encoding)


@pytest.mark.parametrize(
    "text",
    [
        "\x1b[0m",
        "A line\x0bbreak of Word's. " * 9,
        "~{ab~} +ADw-",
        '<meta charset="gbk">é',
        "a" * 300_000 + "é",
    ],
    ids=lambda text: ascii(text[:5]),
)
def test_utf8_is_never_taken_for_another_encoding(text, save, caplog):
    assert read_text(save(text)) == text
    assert "is not UTF-8" not in caplog.text
