"""Serial lasers, and the guard process that makes them fail dark."""
