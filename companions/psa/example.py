"""A synthetic table shaped like the paper's cohort. It describes no real patient.

Each patient has a hidden disease activity, which the findings, the diagnosis and both ratings
reflect with noise of their own. The patient's rating also follows the skin.
"""

import numpy as np

from rascan.companions.synthetic import SYNTHETIC_COLUMN
from rascan.core.frame import Floats

N_PATIENTS, SHARE_WITH_PSA = 391, 0.35

_JOINTS = (
    *("shoulder", "elbow", "wrist", "knee", "ankle"),
    *(f"{kind}{digit}" for kind in ("mcp", "pip") for digit in range(1, 6)),
    *(f"dip{digit}" for digit in range(2, 6)),
)


def example_table(seed: int = 0) -> dict[str, list[object]]:
    """Columns by name, with numbers, yes/no, categories and empty cells."""
    rng = np.random.default_rng(seed)

    def noise(sd: float = 1.0) -> Floats:
        return rng.normal(0, sd, N_PATIENTS)

    def number(values: Floats, decimals: int = 0, empty: float = 0.0) -> list[object]:
        cells = [round(value, decimals or None) for value in values.tolist()]
        return [None if rng.random() < empty else cell for cell in cells]

    def sign(cause: Floats, share: float) -> list[object]:
        """Yes for the `share` of patients in whom the cause, with noise, is greatest."""
        level = cause + noise()
        return ["yes" if above else "no" for above in level > np.quantile(level, 1 - share)]

    def category(shares: dict[str, float]) -> list[object]:
        return list(rng.choice(list(shares), N_PATIENTS, p=list(shares.values())).tolist())

    activity, skin, soreness = noise(), noise(), noise()
    table: dict[str, list[object]] = {
        "patient_id": [f"SYNTHETIC-{row:03}" for row in range(1, N_PATIENTS + 1)],
        SYNTHETIC_COLUMN: ["yes"] * N_PATIENTS,
        "physician_rating": number(np.clip(30 + 17 * activity + noise(14), 0, 100)),
        "patient_rating": number(
            np.clip(42 + 9 * activity + 12 * skin + 8 * soreness + noise(14), 0, 100), empty=0.03
        ),
        "psa": sign(1.4 * activity, SHARE_WITH_PSA),
        "age_years": number(np.clip(50 + noise(13), 18, 88)),
        "sex": category({"female": 0.55, "male": 0.45}),
        "bmi": number(np.clip(28 + noise(5), 17, 48), 1, empty=0.04),
        "smoking": category({"never": 0.45, "former": 0.3, "current": 0.25}),
        "psoriasis_type": category({"plaque": 0.75, "guttate": 0.15, "inverse": 0.1}),
        "psoriasis_years": number(np.exp(2.4 + noise(0.7))),
        "pasi": number(np.exp(1.3 + 0.6 * skin + noise(0.3)), 1),
        "itching": sign(1.5 * skin, 0.5),
        "scalp_lesions": sign(0.6 * skin, 0.55),
        "nail_changes": sign(0.4 * activity + 0.4 * skin, 0.45),
        "family_history": sign(0.1 * activity, 0.2),
        "crp_mg_l": number(np.exp(1.2 + 0.4 * activity + noise(0.75)), 1, empty=0.08),
        "esr_mm_h": number(np.exp(2.4 + 0.25 * activity + noise(0.6)), empty=0.12),
        "morning_stiffness_min": number(np.maximum(12 + 14 * activity + noise(22), 0)),
        "dactylitis": sign(0.9 * activity, 0.12),
        "back_pain": sign(0.2 * activity + 0.5 * soreness, 0.35),
    }
    for side in ("left", "right"):
        for site in ("achilles", "epicondyle"):
            table[f"enthesitis_{site}_{side}"] = sign(0.5 * activity + 0.3 * soreness, 0.14)
        for joint in _JOINTS:
            affected = rng.uniform(0, 0.6) * activity + noise(0.5)
            table[f"tender_{joint}_{side}"] = sign(0.6 * affected + 0.5 * soreness, 0.16)
            table[f"swollen_{joint}_{side}"] = sign(affected, 0.07)
    return table
