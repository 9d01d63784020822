"""The time and memory that a 1 GB JSON Lines file takes, beside pandas merely reading it.

Run: python -m benchmarks.large_file
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

CASES = 20_000
PASSAGES = 10
CHARACTERS = 5_400


def main() -> None:
    """Write the file, and measure each reader in a process of its own."""
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        with Path("big.jsonl").open("w") as file:
            for n in range(CASES):
                contexts = [rng.randbytes(CHARACTERS // 2).hex() for _ in range(PASSAGES)]
                row = {"id": n, "answer": "Paris", "reference": "Paris", "contexts": contexts}
                file.write(json.dumps(row) + "\n")
        print("| What | Time | Peak memory |\n|---|---|---|")
        for name, program in {
            "`ragjury.evaluate`: read, store and score": "import ragjury; ragjury.evaluate(path)",
            "`pandas.read_json`: read only": "import pandas; pandas.read_json(path, lines=True)",
        }.items():
            began = time.perf_counter()
            process = subprocess.Popen([sys.executable, "-c", f"path = 'big.jsonl'; {program}"])
            _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            seconds = time.perf_counter() - began
            megabytes = usage.ru_maxrss / 1024
            print(f"| {name} | {seconds:.0f} s | {megabytes:,.0f} MB |")


if __name__ == "__main__":
    main()
