"""Change between visits, estimators, evaluation and model files."""
