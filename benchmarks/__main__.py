"""`python -m benchmarks [NAME...]` prints one Markdown table, row by row as they are measured."""

import sys
from importlib import import_module
from pathlib import Path

_MARK = {True: "met", False: "**missed**", None: ""}


def main(names: list[str]) -> None:
    files = sorted(Path(__file__).parent.glob("bench_*.py"))
    print("| Job | rascan | Peer | Ratio | Target | |\n|---|---|---|---|---|---|")
    for name in names or [file.stem.removeprefix("bench_") for file in files]:
        for row in import_module(f"benchmarks.bench_{name}").run():
            cells = (row.job, row.ours, row.peer, row.ratio, row.target, _MARK[row.met])
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
