"""What kills, Ctrl-C and late faults cost a study whose items take seven calls each.

    python benchmarks/crash_safety.py [--kills 6] [--items 40] [--connections 16] [--seed 0]

One study runs against a loopback server, which fails the last call of a third of the items. It is
killed at seeded moments (in one process, with two workers, and one of two workers, in turn), and
interrupted once. Then the server recovers, the sweep is killed while it merges its logs, and the
same command finishes it. The exit status is 1 unless:

- the results are those of an undisturbed study;
- no disturbance had more calls bought twice than its victim had connections;
- the printed total is the server's own count, less at most those calls.
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

import pandas as pd
import psutil
from sweep_speed import TASKS, sweep_command, write_items

from promoral_inspect.analysis import load_results

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.commands import outcomes
from tests.loopback import Answer, Server, local_workers, plausible

VICTIMS = ("kill", "kill, with workers", "kill of one worker")
CALLS = 7


def with_late_faults(request):
    is_last = "Final Answer: <" in request.prompt or '"Final Response:"' in request.prompt
    fails = is_last and zlib.crc32(request.text.encode()) % 3 == 0
    return Answer(status=500) if fails else plausible(request)


def answered(server):
    return [request for request in server.requests if request.tokens]


def start(server, folder, logs, *flags):
    command = sweep_command(logs, "--json", *flags, strategies=["thought_experiment"])
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    environment = os.environ | server.environment
    return psutil.Popen(command, env=environment, cwd=folder, start_new_session=True, **pipes)


def wait_for(condition, process):
    while not condition():
        if process.poll() is not None:
            sys.exit("The sweep ended before it could be disturbed. Give it more items.")
        time.sleep(0.001)


def disturb(server, folder, connections, how, calls):
    """Start the sweep, and disturb it after `calls` more requests."""
    workers = 2 if "worker" in how else 1
    process = start(server, folder, "logs", "--max-connections", connections, "--workers", workers)
    moment = len(server.requests) + calls
    wait_for(lambda: len(server.requests) >= moment, process)
    if how == "kill of one worker":
        # The second worker starts some seconds after the first.
        while not (online := local_workers(process)) and process.poll() is None:
            time.sleep(0.05)
        online[0].kill()
        wait_for(lambda: len(server.requests) >= moment + connections, process)
    if how.startswith("kill") and how != "kill of one worker":
        process.kill()
    else:
        os.killpg(process.pid, signal.SIGINT)
    process.communicate()


def logs_in(folder: Path) -> int:
    """Count the logs that hold replies."""
    return sum("_study_" not in path.name for path in (folder / "logs").glob("*.eval"))


def kill_while_merging(server, folder, connections):
    """Kill the sweep as soon as it has written one more merged log. Count the logs left."""

    def merged():
        paths = (path for task in TASKS for path in (folder / "logs").glob(f"{task}_*.eval"))
        return {(path.name, path.stat().st_size) for path in paths}

    before = merged()
    process = start(server, folder, "logs", "--max-connections", connections)
    wait_for(lambda: merged() - before, process)
    process.kill()
    process.communicate()
    return logs_in(folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=6)
    parser.add_argument("--items", type=int, default=40, help="in each of the 3 tasks")
    parser.add_argument("--connections", type=int, default=16)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = random.Random(args.seed)
    plan = [VICTIMS[number % len(VICTIMS)] for number in range(args.kills)]
    plan.insert(rng.randrange(len(plan) + 1), "Ctrl-C")
    stretch = args.items * len(TASKS) * CALLS // (len(plan) + 3)
    with tempfile.TemporaryDirectory() as scratch, Server(latency=0.2) as server:
        folder = Path(scratch)
        write_items(folder, args.items)
        with Server() as calm:
            start(calm, folder, "calm").communicate()
        server.answer, ends = with_late_faults, []
        for how in plan:
            disturb(server, folder, args.connections, how, rng.randint(stretch // 3, stretch))
            time.sleep(1)
            ends.append(len(server.requests))
        # Every item has now had its turn, and a third of them lack their last call.
        start(server, folder, "logs", "--max-retries", 0).communicate()
        faults = len(server.requests) - len(answered(server))
        server.answer = plausible
        unmerged = kill_while_merging(server, folder, args.connections)
        ends.append(len(server.requests))
        result = json.loads(start(server, folder, "logs").communicate()[0])
        same = outcomes(load_results(folder / "logs")) == outcomes(load_results(folder / "calm"))
        logs = logs_in(folder)

    last = {request.text: request for request in answered(server)}
    twice = [bool(r.tokens) and last[r.text] is not r for r in server.requests]
    table = pd.DataFrame({"disturbance": [*plan, "kill while merging"], "at request": ends})
    table["bought twice"] = [sum(twice[a:b]) for a, b in zip([0, *ends], ends, strict=False)]
    allowed = {"kill of one worker": args.connections // 2, "Ctrl-C": 0, "kill while merging": 0}
    table["allowed"] = [allowed.get(how, args.connections) for how in table["disturbance"]]
    wasted = sum(r.tokens for r, again in zip(server.requests, twice, strict=True) if again)
    print(table.to_string(index=False))
    print(
        f"An undisturbed study makes {len(calm.requests):,} calls for {calm.tokens:,} tokens.\n"
        f"The server failed {faults} last calls. The kill while merging left {unmerged} logs, and "
        f"the finished study has {logs}. Same results: {same}.\n"
        f"The server billed {server.tokens:,} tokens, {wasted:,} of them for {sum(twice)} calls "
        f"that were bought again. The sweep printed {result['tokens']:,}."
    )
    honest = server.tokens - wasted <= result["tokens"] <= server.tokens
    within = (table["bought twice"] <= table["allowed"]).all()
    return int(not (same and honest and within and len(last) == len(calm.requests)))


if __name__ == "__main__":
    sys.exit(main())
