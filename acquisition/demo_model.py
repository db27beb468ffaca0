"""`python -m rascan.acquisition.demo_model` rebuilds the `demo` model that ships with rascan.

Run it whenever the features or the simulator change.
"""

from rascan.acquisition.simulated_study import simulated_study
from rascan.classify import Model, fit_model
from rascan.classify.model import DEMO_PATH

PATIENTS, JOINTS = 120, 400
SEED = 2002
"""One that no test or figure uses, so that they all meet people whom the model has not seen."""


def build() -> Model:
    return fit_model(simulated_study(PATIENTS, JOINTS, SEED), "demo")


if __name__ == "__main__":
    model = build()
    model.save(DEMO_PATH)
    print(f"Wrote {DEMO_PATH}: {model.joints} simulated joints of {len(model.patients)} patients.")
