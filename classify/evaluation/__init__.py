"""How well each of the paper's methods does on patients that it has not seen."""

from rascan.classify.evaluation.cases import Cases
from rascan.classify.evaluation.results import Evaluation
from rascan.classify.evaluation.running import evaluate

__all__ = ["Cases", "Evaluation", "evaluate"]
