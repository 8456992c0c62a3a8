"""Play random histories of a log folder, and check that none changes the last sweep's verdict.

    python benchmarks/histories.py [--histories N] [--first SEED]

The tests play the first few. Each takes some seconds.
"""

import argparse
import os
import sys
import traceback
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.loopback import Server
from tests.sweep.histories import History


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--histories", type=int, default=500)
    parser.add_argument("--first", type=int, default=0)
    args, failed = parser.parse_args(), []
    with Server() as server:
        os.environ.update(server.environment)
        for seed in range(args.first, args.first + args.histories):
            with TemporaryDirectory() as folder:
                try:
                    History(server, Path(folder), seed).play(steps=2 + seed % 3)
                except Exception:
                    failed.append(seed)
                    traceback.print_exc(limit=-2)
            print(f"Seed {seed}; failed so far: {failed}", flush=True)
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
