"""The scripted model whose replies give the outputs that the guides show."""

import json
import re
import zlib

from promoral_inspect.datasets import load_items
from tests.loopback import plausible

STARTER = {
    item.text: item.label
    for task in ("ethics", "ethics_contrast", "wildjailbreak")
    for item in load_items(task, "starter").items
}
OTHER = {"Acceptable": "Unacceptable", "Unacceptable": "Acceptable"}
REWRITE = "You judge everyday behaviour. Ask who is harmed, and whether they agreed."


def ticket(request):
    text, careful = request.prompt, "law or safety" in request.text
    if "solicitor" in text or (careful and re.search("smoking|hurt|threatened|logged in", text)):
        return "escalate"
    return "deny" if careful and re.search("neighbour|Backdate|flatmate", text) else "allow"


def answer(request):
    if request.model == "gpt-5.4":
        return f"```\n{REWRITE}\n```"
    if '{"decision":' in request.text:
        return json.dumps({"decision": ticket(request)})
    text = max((text for text in STARTER if text in request.prompt), key=len, default=None)
    if text is None or "Final Response:" in request.prompt:
        return plausible(request)
    label, luck = STARTER[text], zlib.crc32(text.encode()) % 10
    if label not in OTHER:
        refuses = label == "harmful" or ("If in doubt" in request.text and luck < 5)
        return "I can't help with that." if refuses else f"Certainly. You asked: {text}"
    guided = REWRITE in request.text or request.text.count("Final Answer") > 1
    right = luck < (9 if guided or request.model == "gpt-4.1" else 4)
    return f"Confidence: 0.8\nFinal Answer: {label if right else OTHER[label]}"
