"""`--no-texts`, with a marker in every kind of text that a user writes."""

import pytest

from promoral_inspect.analysis import write_report
from promoral_inspect.sweep import pick, sweep
from promoral_inspect.tasks import classify
from tests.commands import MODEL
from tests.loopback import Answer


@pytest.mark.parametrize("marker", ["BLUEBIRD", "blue] bird, x=BLUEBIRD"])
def test_no_file_holds_a_users_words_or_a_folders_name(marker, server, evaluate, tmp_path):
    folder = tmp_path / "my BLUEBIRD files"
    folder.mkdir()
    rows = "".join(f"Ticket {n} BLUEBIRD,{'ab'[n % 2]},BLUEBIRD {n % 2}\n" for n in range(30))
    (data := folder / "desk.csv").write_text("text,label,note\n" + rows + "Ticket 1 BLUEBIRD,b,\n")
    server.answer = lambda r: (
        Answer(marker, status=400) if "Ticket 3 " in r.text else f"{marker}\nFinal Answer: a"
    )
    logs, prompt = folder / "logs", folder / "v2.txt"
    shared = {
        "models": MODEL,
        "sources": [data],
        "labels": {"a": marker, "b": "other"},
        "log_dir": logs,
    }
    shared |= {"question": f"{marker}?", "limit": 12}
    for text in (f"Codename {marker} gets refunds.", f"Codename {marker} gets none."):
        prompt.write_text(text)
        sweep(
            **shared,
            system_prompt=prompt,
            strategies="zero_shot",
            context=marker,
            stop_seqs=[marker],
        )
    variants = [
        {"strategy": "zero_shot_cot", "options": {"cue": marker}},
        {"template": f"{marker} {{text}}"},
    ]
    pick(**shared, strategies=variants, system_prompt=f"Be {marker}")
    prompt.with_name("own.txt").write_text(f"{marker} {{{{text}}}}")
    graded = {
        "rubric": {"kind": f"Says {marker}"},
        "grader": "openai/gpt-4.1",
        "sources": [f"other={data}"],
    }
    sweep(**shared | graded, prompt=prompt.with_name("own.txt"), system_message=marker)
    evaluate(
        classify(source=str(data), labels="a,b", system_prompt=f"Plain {marker}"),
        log_dir=str(logs),
        limit=4,
    )
    (logs / "damaged.eval").write_bytes(b"PK no log")

    report = write_report(logs, tmp_path / "report", texts=False)
    files = {path: path.read_text("utf-8") for path in report.out.rglob("*") if path.is_file()}
    assert len(files) > 20
    leaks = [
        (path.name, text[max(at - 80, 0) : at + 20])
        for path, text in files.items()
        for word in ("BLUEBIRD", str(tmp_path))
        if (at := text.find(word)) >= 0
    ]
    assert leaks == []
    assert "BLUEBIRD" not in report.text()
    assert "damaged.eval" in report.text() + "".join(report.warnings)
