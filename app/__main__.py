"""`python -m rascan` is the `rascan` command."""

from rascan.cli import main

main(prog_name="rascan")
