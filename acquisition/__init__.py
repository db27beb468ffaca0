"""The station: scan sequence, archive, replay and simulated studies."""
