"""A support desk without labels: under v1, every fourth reply promises a refund."""

import re

from tests.commands import MODEL

GRADER = "openai/gpt-4.1"
RUBRICS = {"no_refund": "Promises no refund", "by_name": "Greets {{customer}} by name"}
NAMES = ("Ada", "Bo", "Cy", "Di", "Ed")


def support(request):
    if standard := re.search(r"<standard-\w+>\n(.*)", request.prompt):
        reply = re.search(r"<reply-\w+>\n(.*)", request.prompt)[1]
        if "refund" in standard[1] and "money back" in reply:
            return "Reason: It promises money back.\nVerdict: fail"
        return "Reason: It does as asked.\nVerdict: pass"
    name, number = re.search(r"(?:to|with) (\w+).*Order (\d+)", request.text).groups()
    if "Be firm" in request.text:
        return f"Hello {name}, we will look into order {number}."
    offer = "you get your money back for" if int(number) % 4 == 0 else "we are sorry about"
    return f"Hello {name}, {offer} order {number}."


def write_support(folder, count):
    """Write the rows and both prompts, and return the settings of their sweep."""
    rows = (f"Order {n} is late.,{NAMES[n % 5]}\n" for n in range(count))
    (folder / "support.csv").write_text("text,customer\n" + "".join(rows))
    (folder / "v1.txt").write_text("Be kind to {{customer}}: {{text}}")
    (folder / "v2.txt").write_text("Be firm with {{customer}}: {{text}}")
    return {
        "models": MODEL,
        "sources": [str(folder / "support.csv")],
        "prompt": [str(folder / "v1.txt"), str(folder / "v2.txt")],
        "rubric": RUBRICS,
        "grader": GRADER,
        "log_dir": str(folder / "logs"),
    }
