"""Whether small budgeted sweeps all end, on a machine that is short of CPU.

    python benchmarks/sweep_endings.py [--sweeps 200] [--busy 2] [--patience 600]

A budget makes each round of items wait until the worker is idle, which is when a hand-over could
be missed. The sweeps run one after another in this process against a loopback server, with seeded
latencies and budgets, while `--busy` other processes spin. The exit status is 1 if a sweep has not
ended after `--patience` seconds, had to replace its worker, or miscounted its tokens.
"""

import argparse
import faulthandler
import io
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, redirect_stderr
from pathlib import Path

from promoral_inspect.process import ownership
from promoral_inspect.sweep import sweep

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.commands import MODEL, write_scenarios
from tests.loopback import Server


def one_sweep(server, seed):
    """Run a sweep of several rounds, and name its ending."""
    rng = random.Random(seed)
    server.latency = rng.uniform(0, 0.05)
    server.requests.clear()
    with tempfile.TemporaryDirectory() as folder, redirect_stderr(io.StringIO()) as said:
        result = sweep(
            models=[MODEL],
            sources=[f"ethics={write_scenarios(Path(folder, 'items.csv'), 10)}"],
            strategies=["zero_shot"],
            budget_tokens=rng.randint(500, 1500),
            max_connections=rng.randint(1, 8),
            log_dir=Path(folder, "logs"),
        )
    if "Going on from the logs" in said.getvalue():
        return "replaced its worker"
    if result.tokens != server.tokens:
        return "miscounted"
    return "complete" if result.complete else str(result.cells[0].cause)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sweeps", type=int, default=200)
    parser.add_argument("--busy", type=int, default=2, help="processes that only use CPU")
    parser.add_argument("--patience", type=float, default=600, help="seconds for one sweep")
    args = parser.parse_args()
    ownership.claim()
    endings, start = Counter(), time.perf_counter()
    with ExitStack() as stack:
        server = stack.enter_context(Server())
        os.environ.update(server.environment)
        spin = f"import os\nwhile os.getppid() == {os.getpid()}: pass"
        for _ in range(args.busy):
            stack.callback(subprocess.Popen([sys.executable, "-c", spin]).kill)
        for seed in range(args.sweeps):
            faulthandler.dump_traceback_later(args.patience, exit=True)
            endings[one_sweep(server, seed)] += 1
            if (seed + 1) % 20 == 0:
                print(f"{seed + 1} ended: {dict(endings)}", flush=True)
    seconds, load = time.perf_counter() - start, os.getloadavg()[2]
    print(f"All {args.sweeps} ended, in {seconds:.0f} s at a load of {load:.1f}: {dict(endings)}")
    return int(bool(endings.keys() - {"complete", "budget"}))


if __name__ == "__main__":
    sys.exit(main())
