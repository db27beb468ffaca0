"""Imported once by the fork server, so that kills land in the work and not among the imports."""

from importlib import import_module

for module in (
    *("cli.scan", "cli.importing", "cli.train", "cli.backup", "cli.amend", "daemon.server"),
    *("acquisition.importing", "acquisition.backup", "classify.training", "device.genicam"),
):
    import_module(f"rascan.{module}")
