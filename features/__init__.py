"""From a frame to its centre line and nine features, with quality checks."""
