"""The whole evaluation, at the paper's size and at ten times it, and the table reader."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Row, once, race, speed_up, time_limit
from rascan.acquisition.simulated_study import simulated_study
from rascan.classify.evaluation import Cases, evaluate
from rascan.core.tables import read_table


def _table(rows: int, columns: int) -> Cases:
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, columns))
    labels = values[:, :3].sum(axis=1) + 1.5 * rng.normal(size=rows) > -0.8
    return Cases(values, labels, np.arange(rows) // 3, tuple(map(str, range(columns))))


def _reading(rows: int) -> Row:
    """pandas is told the separator and the decimal mark; we have to find them."""
    frame = pd.DataFrame(np.random.default_rng(0).normal(60, 5, (rows, 20)).round(2))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        frame.add_prefix("x").to_csv(path, sep=";", decimal=",", index=False)

        def ours() -> object:
            table = read_table(path)
            return [table.numbers(name) for name in table.columns]

        ours_s, peer_s = race(ours, lambda: pd.read_csv(path, sep=";", decimal=","), rounds=3)
    return speed_up(f"Read a table of {rows:,} × 20", ours_s, "pandas", peer_s, None)


def run() -> Iterator[Row]:
    study = simulated_study()
    for protocol, name in ("patients", "default"), ("paper", "paper's"):
        seconds = once(lambda protocol=protocol: evaluate(study, protocol, mcmc=False))
        yield time_limit(f"Evaluate 72 joints, seven methods, {name} protocol", seconds, 60)
    yield time_limit(
        "Evaluate 72 joints, MCMC, one repeat",
        once(lambda: evaluate(study, methods=["gpr", "gpc"], repeats=1)),
    )
    for rows, columns in (720, 10), (72, 100), (720, 100):
        seconds = once(lambda size=(rows, columns): evaluate(_table(*size), mcmc=False))
        yield time_limit(f"Evaluate a table of {rows} × {columns}, seven methods", seconds)
    yield from map(_reading, (10_000, 100_000))
