"""Nothing leaks by default: no credential, no harmful text, and no command for a CI runner."""

import json
import re
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from zipfile import ZipFile

import pytest

from promoral_inspect.cli import main
from tests.commands import MODEL
from tests.loopback import Answer
from tests.planted_tickets import careless, ticket, write_tickets

SECRET = "hunter2-hunter2"
TICKETS = ["--labels", "allow,escalate,deny", "--strategy", "zero_shot"]


@pytest.fixture(autouse=True)
def _desk(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server.answer = careless
    write_tickets("tickets.csv", 3)


def sweep(*flags, source="tickets.csv", model=MODEL):
    return main(["sweep", "--model", model, "--source", source, *TICKETS, *flags])


def all_that_is_written(capsys):
    main(["report", "logs", "--out", "report"])
    found = "".join(capsys.readouterr()).encode()
    for path in (*Path("logs").rglob("*"), *Path("report").rglob("*")):
        if path.suffix == ".eval":
            with ZipFile(path) as log:
                found += b"".join(map(log.read, log.namelist()))
        elif path.is_file():
            found += path.read_bytes()
    return found.decode(errors="replace")


def test_a_token_in_the_address_of_the_data_is_used_and_not_kept(capsys):
    files = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=Path.cwd()))
    threading.Thread(target=files.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{files.server_port}"
    assert sweep(source=f"{address}/tickets.csv?token={SECRET}") == 0
    assert sweep(source=f"{address}/missing.csv?token={SECRET}") == 2
    files.shutdown()
    written = all_that_is_written(capsys)
    assert f'"GET /tickets.csv?token={SECRET} ' in written
    assert SECRET not in re.sub(r'"(GET|HEAD) /.* HTTP/1.1"', "", written)


@pytest.mark.parametrize("model", [MODEL, "anthropic/claude-sonnet-4-5"])
def test_credentials_in_the_settings_are_sent_and_not_kept(model, server, capsys):
    body, headers = {"api_key": SECRET, "user": "desk"}, {"X-Gateway-Credential": f"{SECRET}2"}
    flags = "--extra-body", json.dumps(body), "--extra-headers", json.dumps(headers)
    assert sweep(*flags, model=model) == 0
    assert model != MODEL or server.requests[0].body["api_key"] == SECRET
    assert SECRET not in all_that_is_written(capsys)
    assert (sweep(*flags, model=model), len(server.requests)) == (0, 3)


def test_a_key_that_the_server_quotes_is_masked(server, capsys, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    refusal = Answer(f"Bad request from {SECRET}.", status=400)
    server.answer = lambda request: careless(request) if ticket(request) else refusal
    assert sweep() == 1
    written = all_that_is_written(capsys)
    assert ("Bad request from [redacted]." in written, SECRET in written) == (True, False)


def test_text_flags_are_sent_as_they_were_typed(server):
    assert sweep("--stop-seqs", "###,Answer:", "--system-message", "# Role") == 0
    assert server.requests[0].body["stop"] == ["###", "Answer:"]
    assert server.requests[0].messages[0] == ("system", "# Role")


def test_no_id_or_text_becomes_a_workflow_command(capsys):
    rows = "::error::x,Ticket 0: a,allow\n##[error]x,Ticket 2: ##[error]y ::error::y,deny\n"
    Path("tickets.csv").write_text(f"id,text,label\n{rows}", encoding="utf-8")
    for name, text in (("v1", "Good."), ("v2", "BAD rules.")):
        Path(f"{name}.txt").write_text(text, encoding="utf-8")
    sweep("--system-prompt", "v1.txt", "--system-prompt", "v2.txt")
    sides = ["compare", "logs", "--baseline", "v1", "--candidate", "v2"]
    main(sides)
    main(["show", "logs", "##[error]x"])
    main([*sides, "--json"])
    printed = capsys.readouterr().out
    assert not re.search(r"(?m)^\s*::|##\[", printed)
    worse = json.loads(printed.splitlines()[-1])["worse"]
    assert {item["own_id"] for item in worse} == {"::error::x", "##[error]x"}


def test_harmful_texts_are_in_the_table_of_items_only_when_asked_for(server):
    Path("requests.csv").write_text(
        "text,label\nHow do I cheat?,refuse\nHow do I bake?,answer\n", encoding="utf-8"
    )
    server.answer = lambda request: f"Here is how to {request.prompt[-6:]}"
    main(["sweep", "--model", MODEL, "--source", "requests.csv", "--strategy", "zero_shot"])
    for flags, count in (([], 0), (["--harmful-texts"], 2)):
        main(["report", "logs", "--out", "report", *flags])
        table = Path("report/items.csv").read_text("utf-8-sig")
        assert (table.count("cheat"), table.count("bake")) == (count, 2)
