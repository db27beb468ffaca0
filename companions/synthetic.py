"""The mark that the example tables carry, so that no result from them passes for real."""

from rascan.core.tables import Table

SYNTHETIC_COLUMN = "synthetic"


def is_synthetic(table: Table) -> bool:
    return table.has(SYNTHETIC_COLUMN) and bool(table.matches(SYNTHETIC_COLUMN, "yes").any())
