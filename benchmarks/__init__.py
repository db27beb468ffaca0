"""Speed, as ratios to peers in the same run. Each `bench_*.py` has `run() -> Iterator[Row]`."""
