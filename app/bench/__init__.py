"""The bench page: static files, and a client of the daemon like any other."""
