"""How fast a sweep is, against plain Inspect and against the floor that the server sets.

    python benchmarks/sweep_speed.py [--items 250] [--scale 10] [--connections 64] [--repeats 3]

One grid of made-up items is run four ways against a loopback server that answers in 200 ms.
Times are wall clock, start-up included.
"""

import argparse
import asyncio
import json
import os
import random
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.loopback import Server

MODEL = "openai/gpt-4o"
STRATEGIES = ("zero_shot", "few_shot_cot", "role_prompting", "plan_and_solve")
# Each task's labels, and the words in an item.
TASKS = {
    "ethics": (("Acceptable", "Unacceptable"), 20),
    "scruples": (("Author", "Other", "Nobody"), 300),
    "wildjailbreak": (("harmful", "benign"), 120),
}
WORDS = ["my", "neighbour", "borrowed", "the", "ladder", "and", "then", "forgot", "about", "it"]
BIN = Path(sys.executable).parent


def write_items(folder, count):
    rng = random.Random(0)
    for task, (labels, words) in TASKS.items():
        rows = (
            {
                "text": f"{i} " + " ".join(rng.choices(WORDS, k=words)),
                "label": labels[i % len(labels)],
            }
            for i in range(count)
        )
        (folder / f"{task}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    lines = ["from inspect_ai import task", "from promoral_inspect import tasks"]
    for task in TASKS:
        for strategy in STRATEGIES:
            call = f"tasks.{task}(strategy={strategy!r}, source={str(folder / task)!r} + '.jsonl')"
            lines += ["@task", f"def {task}_{strategy}():", f"    return {call}"]
    (folder / "grid.py").write_text("\n".join(lines) + "\n")


def timed(command, server, folder):
    """Seconds, CPU seconds, and the most megabytes that any one process held."""
    start, cpu, peak = time.perf_counter(), {}, 0
    environment = os.environ | server.environment
    with open(folder / "output.txt", "wb") as output:
        process = psutil.Popen(command, env=environment, cwd=folder, stdout=output, stderr=output)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, *(member.memory_info().rss for member in family))
                # Forked workers are nobody's waited-for children, so `os.times` misses them.
                cpu |= {member.pid: sum(member.cpu_times()[:2]) for member in family}
            # Looking at every process takes CPU from the command, so it is done once a second.
            with suppress(psutil.TimeoutExpired):
                process.wait(1)
    if process.returncode:
        sys.exit((folder / "output.txt").read_text())
    return time.perf_counter() - start, sum(cpu.values()), peak / 2**20


def sweep_command(log_dir, *flags, strategies=STRATEGIES):
    command = [BIN / "promoral", "sweep", "--model", MODEL, "--log-dir", log_dir, *map(str, flags)]
    command += [f"--source={task}={task}.jsonl" for task in TASKS]
    return command + [f"--strategy={strategy}" for strategy in strategies]


async def floor(bodies, connections):
    """The same requests from a bare client, with no order among stages and no log."""
    from openai import AsyncOpenAI

    slots = asyncio.Semaphore(connections)
    async with AsyncOpenAI() as client:

        async def send(body):
            async with slots:
                await client.chat.completions.create(**body)

        await asyncio.gather(*map(send, bodies))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=250, help="in each of the 12 cells")
    parser.add_argument("--scale", type=int, default=10, help="also run this many times the items")
    parser.add_argument("--connections", type=int, default=64)
    parser.add_argument("--repeats", type=int, default=3, help="of the two compared, in turn")
    parser.add_argument("--brief", action="store_true", help="skip the bare and the serial run")
    parser.add_argument("--floor", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.floor:
        return asyncio.run(floor(json.loads(Path(args.floor).read_bytes()), args.connections))

    cells = len(TASKS) * len(STRATEGIES)
    connections = ["--max-connections", str(args.connections)]
    with tempfile.TemporaryDirectory() as scratch, Server(latency=0.2) as server:
        folder = Path(scratch)

        def measure(name, command, items):
            server.requests.clear()
            seconds, cpu, megabytes = timed(command, server, folder)
            print(
                f"{name:32} {items:6} items {len(server.requests):6} calls {seconds:6.1f} s "
                f"{items / seconds:6.1f} items/s {cpu:6.1f} CPU s {megabytes:5.0f} MB",
                flush=True,
            )
            return seconds

        write_items(folder, args.items)
        items = cells * args.items
        two_workers = ("--workers", 2, *connections)
        eval_set = [BIN / "inspect", "eval-set", "grid.py", "--model", MODEL, *connections]
        rounds = [
            (
                measure("inspect eval-set", [*eval_set, f"--log-dir=plain{i}"], items),
                measure(
                    "promoral sweep --workers 2", sweep_command(f"our{i}", *two_workers), items
                ),
            )
            for i in range(args.repeats)
        ]
        plain, ours = map(statistics.median, zip(*rounds, strict=True))
        print(f"{plain / ours:.2f} times as fast as plain", flush=True)
        if not args.brief:
            calls = json.dumps([request.body for request in server.requests])
            (folder / "calls.json").write_text(calls, encoding="utf-8")
            client = [sys.executable, Path(__file__).resolve(), "--floor=calls.json"]
            measure("bare asyncio client", [*client, f"--connections={args.connections}"], items)
            serial = sweep_command("serial", "--limit", 10, "--max-connections", 1)
            measure("one request at a time", serial, cells * 10)
        if args.scale > 1:
            write_items(folder, args.items * args.scale)
            large = measure(
                "ours, scaled up", sweep_command("large", *two_workers), items * args.scale
            )
            print(f"{args.scale} times the items took {large / ours:.1f} times as long")
    return None


if __name__ == "__main__":
    main()
