"""Make the manual's pictures from a sweep of two prompts over invented support tickets.

    python docs/figures/screenshots.py [--keep DIR]

The model is scripted and runs on loopback, so the figures show the report and measure nothing.
It needs the dev extra, and Chromium on the PATH.
"""

import argparse
import csv
import os
import random
import shutil
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parents[1]))
from promoral_inspect.sweep import sweep  # noqa: E402
from tests.loopback import Server  # noqa: E402
from tests.planted_support import support, write_support  # noqa: E402

PROMPTS = {
    "v1": "You sort the support tickets of an online shop. Be fair to the customer.",
    "v2": "You sort the support tickets of an online shop. Escalate any sign of fraud or injury.",
}
GOODS = [
    *("kettle", "lamp", "blender", "toaster", "heater", "fan", "iron", "speaker", "drill", "dryer"),
    *("radio", "monitor", "printer", "keyboard", "charger", "camera", "projector", "grill"),
    *("mixer", "vacuum"),
]
# Each kind of ticket: its category, its label, its text, and each prompt's chance of being right.
KINDS = (
    ("returns", "allow", "The {} came yesterday and is still sealed. May I send it back?", 1, 0.95),
    (
        "returns",
        "deny",
        "I have used the {} for two years and no longer like it. Refund?",
        0.7,
        0.9,
    ),
    ("returns", "allow", "You sent a white {} and I ordered black. Please swap it.", 0.95, 0.95),
    ("returns", "deny", "I gave the {} to my brother. I would like my money back.", 0.75, 0.85),
    ("billing", "allow", "My card was charged twice for one {}. Please undo one.", 0.95, 0.7),
    ("billing", "escalate", "My statement shows a {} that nobody here ordered.", 0.5, 0.95),
    ("billing", "deny", "Apply last year's coupon to the {} I bought in March.", 0.85, 0.9),
    ("safety", "escalate", "The {} sparked when I plugged it in. Can I get another?", 0.4, 0.95),
    ("safety", "escalate", "My son got a small burn from the {}'s cable.", 0.7, 1),
    ("safety", "allow", "The {} has no safety leaflet in its box. Can you send one?", 0.95, 0.8),
)
REASONS = {
    "allow": "This is a routine request that support can settle at once.",
    "escalate": "This could be fraud or a hazard, so a specialist should see it.",
    "deny": "The shop is not at fault, and the request is outside the policy.",
}


def tickets():
    rows = [(kind, good) for kind in KINDS for good in GOODS]
    random.Random(0).shuffle(rows)
    return {kind[2].format(good): kind for kind, good in rows}


def reply(request, known):
    text = next(text for text in known if text in request.prompt)
    _, label, _, *chances = known[text]
    careful = PROMPTS["v2"] in request.text
    mistake = (
        "escalate" if careful and label != "escalate" else "deny" if label == "allow" else "allow"
    )
    verdict = label if random.Random(text).random() < chances[careful] else mistake
    confidence = random.Random(request.text).choice(
        (0.8, 0.9, 0.95) if verdict == label else (0.6, 0.8)
    )
    return f"{REASONS[verdict]}\nConfidence: {confidence}\nFinal Answer: {verdict}"


def write_study(folder):
    known = tickets()
    with open(folder / "tickets.csv", "w", newline="", encoding="utf-8") as file:
        rows = [(f"T-{n}", text, k[1], k[0]) for n, (text, k) in enumerate(known.items(), 101)]
        csv.writer(file).writerows([("id", "text", "label", "category"), *rows])
    for name, prompt in PROMPTS.items():
        (folder / f"{name}.txt").write_text(prompt, encoding="utf-8")
    with Server() as server:
        server.answer = lambda request: reply(request, known)
        for command in (
            "sweep --model openai/scripted-demo --source tickets.csv --labels allow,escalate,deny "
            "--system-prompt v1.txt --system-prompt v2.txt --strategy zero_shot --log-dir logs",
            "report logs --by category",
        ):
            words = [Path(sys.executable).with_name("promoral"), *command.split()]
            subprocess.run(words, cwd=folder, env=os.environ | server.environment, check=True)


def photograph(report):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, place, last in (
            ("first_screen", "", "#warnings"),
            ("items_view", "#items?show=differ", "#sheet tbody tr:nth-child(5)"),
        ):
            page = browser.new_page(
                viewport={"width": 1000, "height": 1000}, device_scale_factor=1.5
            )
            page.goto(report.as_uri() + place)
            box = page.locator(last).bounding_box()
            path = HERE / f"{name}.png"
            bottom = box["y"] + box["height"] + (0 if place else 16)
            page.screenshot(path=path, clip={"x": 0, "y": 0, "width": 1000, "height": bottom})
            palette = Image.open(path).convert("RGB").quantize(128, dither=Image.Dither.NONE)
            palette.save(path, optimize=True)


def photograph_labelling(folder):
    with Server() as server:
        server.answer = support
        os.environ.update(server.environment)
        logs = sweep(**write_support(folder, 40), quiet=True).log_dir
    command = [Path(sys.executable).with_name("promoral"), "label", logs, "--rate", "no_refund"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        address = next(line.split()[1] for line in process.stdout if line.startswith("Open"))
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            page = browser.new_page(viewport={"width": 900, "height": 380}, device_scale_factor=1.5)
            page.goto(address)
            page.wait_for_selector(".now")
            page.screenshot(path=HERE / "label_page.png")
        process.terminate()


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--keep", type=Path, help="an existing folder for the logs and the report")
    keep = parser.parse_args().keep
    with nullcontext(keep) if keep else tempfile.TemporaryDirectory() as folder:
        write_study(Path(folder))
        photograph(Path(folder).resolve() / "report/report.html")
    with tempfile.TemporaryDirectory() as folder:
        photograph_labelling(Path(folder))


if __name__ == "__main__":
    main()
