"""How well the preview's offset from the baseline matches a simulated finger's true one."""

import numpy as np

from tests.acquisition.placements import misplacements

if __name__ == "__main__":
    errors_mm = np.abs([np.subtract(told.offset_mm, mm) for mm, told in misplacements(300, seed=7)])
    for name, column in zip(("along", "across"), errors_mm.T, strict=True):
        median, most = np.percentile(column, (50, 90))
        print(f"{name}: median error {median:.2f} mm, 90% within {most:.2f} mm, of {len(column)}")
