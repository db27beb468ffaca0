"""Does the aligned score beat the raw rating on real patients? The figures of docs/psa.md.

The table is that of the SUPPORT study
(Knaus, Harrell et al. 1995, Vanderbilt Biostatistics), which is not part of this project.
"""

import numpy as np

from benchmarks.harness import TABLES
from rascan.cli.output import print_table, progress
from rascan.companions.psa.cohort import Request, read_cohort
from rascan.companions.psa.fitting import fit_score
from rascan.companions.psa.study import evaluate
from rascan.core.tables import read_table
from rascan.reports import psa_text

FINDINGS = (
    "age,sex,dzgroup,num.co,scoma,diabetes,dementia,ca,meanbp,wblc,hrt,resp,temp,pafi,alb,bili,"
    "crea,sod,ph,glucose,bun,urine"
)
"""Measured when the rating was given. Most other columns are outcomes or other prognoses."""

SMALL_COHORTS, SMALL_COHORT_SIZE = 19, 391


def main():
    table, request = (
        read_table(TABLES / "support2.csv"),
        Request(diagnosis="hospdead", columns=[FINDINGS]),
    )
    cohort = read_cohort(table, "prg6m", request)
    with progress("All patients") as advance:
        study = evaluate(cohort, progress=advance)
    print(psa_text.overview(study.data))
    for grid in (psa_text.methods_grid(study), psa_text.sweep_grid(study)):
        print_table(grid.header, grid.rows)
    print(psa_text.conclusion(study))

    for most in (3, 5, 10):
        accuracy = fit_score(cohort, most, resamples=1).accuracy
        print(f"At most {most} findings: r {accuracy.correlation:.3f}, ROC-AUC {accuracy.auc:.3f}")

    rated = table.where(table.numbers("prg6m").notna())
    part = np.random.default_rng(0).permutation(len(rated)) // SMALL_COHORT_SIZE
    gains = [
        evaluate(read_cohort(rated.where(part == number), "prg6m", request), runs=4).auc_gain
        for number in range(SMALL_COHORTS)
    ]
    print(
        f"{SMALL_COHORTS} disjoint cohorts of {SMALL_COHORT_SIZE}: ROC-AUC less the raw rating's "
        f"{np.mean([gain.value for gain in gains]):+.3f} on average, with a standard deviation of "
        f"{np.std([gain.value for gain in gains], ddof=1):.3f} (the intervals imply "
        f"{np.mean([gain.high - gain.low for gain in gains]) / 3.92:.3f}); clearly better in "
        f"{sum(gain.low > 0 for gain in gains)}, clearly worse in "
        f"{sum(gain.high < 0 for gain in gains)}."
    )


if __name__ == "__main__":
    main()
