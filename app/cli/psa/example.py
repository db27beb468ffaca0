"""`rascan psa example`."""

import shlex
from pathlib import Path

import click

from rascan.cli.options import PATH, common_options
from rascan.cli.output import print_json
from rascan.cli.tables import write_example


@click.command()
@click.argument("path", metavar="[FILE]", type=PATH, default=Path("psa-example.csv"))
@click.option("--seed", type=click.IntRange(0), default=0, help="Gives other patients.")
@common_options
def example(path: Path, seed: int, as_json: bool) -> None:
    """Write a synthetic table to try the commands on.

    It is shaped like the paper's cohort: 391 patients, 35% with psoriatic arthritis. FILE is
    psa-example.csv unless you name another.
    """
    from rascan.companions.psa.example import N_PATIENTS, example_table

    columns = example_table(seed)
    header = list(columns)
    write_example(path, header, zip(*columns.values(), strict=True))
    if as_json:
        print_json({"file": path, "patients": N_PATIENTS, "synthetic": True, "columns": header})
    else:
        click.echo(
            f"Wrote {N_PATIENTS} synthetic patients to {path}. Try:\n"
            f"  rascan psa fit {shlex.quote(str(path))} --rating physician_rating "
            "--rating patient_rating --diagnosis psa"
        )
