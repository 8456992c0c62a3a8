"""Time the labelling page in Chromium, from a key press until the next reply shows.

    python benchmarks/label_page.py PAPER_LOGS

PAPER_LOGS is the folder of `promoral import-paper`. The labels go into a copy of it. They are
random, so the comparison stays open.
"""

import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

SIDES = ["--baseline", "gpt-4.1:zero_shot", "--candidate", "gpt-4.1:role_prompting"]


def waits(address, labels=120):
    keys = random.Random(0)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(address)
        page.wait_for_selector("#item:visible, #warning:visible")
        for _ in range(labels):
            if page.is_visible("#warning"):
                page.click("#accept")
            about, start = page.get_attribute("body", "data-about"), time.perf_counter()
            page.keyboard.press(keys.choice("12"))
            page.wait_for_selector(f"body:not([data-about='{about}']), #warning:visible")
            yield time.perf_counter() - start


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        logs, start = shutil.copytree(sys.argv[1], f"{folder}/logs"), time.perf_counter()
        command = [Path(sys.executable).with_name("promoral"), "label", logs, *SIDES]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = next(line.split()[1] for line in server.stdout if line.startswith("Open"))
                print(f"The page was ready after {time.perf_counter() - start:.0f} s.")
                times = np.percentile(list(waits(address)), [50, 95, 100]) * 1000
                print("Milliseconds: the median, the 95th percentile and the most:", times.round())
            finally:
                server.kill()
