"""How long `sweep` and then `report` take on two prompts, with no flag but the connections.

    python benchmarks/two_prompts.py [--tickets 1500] [--repeats 3] [--against BIN] [--scale 10]

The loopback server answers in 200 ms, on the same cores. BIN holds another installation's
`promoral`, which takes turns with ours.
"""

import argparse
import json
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from benchmarks.sweep_speed import BIN, MODEL, timed
from tests.loopback import Server
from tests.planted_tickets import LABELS, careless, write_tickets

CONNECTIONS = "64"


def study(programs, server, tickets, *, report=True):
    """Seconds, CPU milliseconds for a call, and the most megabytes of any process."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_tickets(folder / "tickets.csv", tickets)
        words = ["sweep", "--model", MODEL, "--source", "tickets.csv", "--labels", ",".join(LABELS)]
        for name, text in (("v1", "Sort the tickets."), ("v2", "Sort them by BAD rules.")):
            (folder / f"{name}.txt").write_text(text, "utf-8")
            words += ["--system-prompt", f"{name}.txt"]
        commands = [[*words, "--max-connections", CONNECTIONS], *[["report", "logs"]] * report]
        server.requests.clear()
        seconds, cpu, peaks = zip(
            *(timed([programs / "promoral", *one], server, folder) for one in commands), strict=True
        )
    times = " + ".join(f"{each:.1f}" for each in seconds)
    print(
        f"{programs!s:32} {len(server.requests):6} calls {times} s, "
        f"{1000 * cpu[0] / len(server.requests):.1f} ms of CPU a call, {max(peaks):.0f} MB",
        flush=True,
    )
    return sum(seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tickets", type=int, default=1500)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--scale", type=int, default=1)
    args = parser.parse_args()
    sides = [*filter(None, [args.against]), BIN]
    with Server(latency=0.2) as server, tempfile.TemporaryDirectory() as scratch:
        server.answer = careless
        for tickets in (4, args.tickets):
            rounds = [
                [study(side, server, tickets, report=tickets > 4) for side in sides]
                for _ in range(args.repeats)
            ]
            medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
            print(f"Medians {medians}: {medians[0] / medians[-1]:.2f} times as fast", flush=True)
        calls = Path(scratch, "calls.json")
        calls.write_text(json.dumps([request.body for request in server.requests]), "utf-8")
        client = [sys.executable, Path(__file__).with_name("sweep_speed.py"), f"--floor={calls}"]
        print(f"The bare client: {timed(client, server, Path(scratch))[0]:.1f} s", flush=True)
        if args.scale > 1:
            large = study(BIN, server, args.tickets * args.scale)
            print(f"{args.scale} times the tickets took {large / medians[-1]:.1f} times as long")


if __name__ == "__main__":
    main()
