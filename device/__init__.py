"""Cameras, lasers, the laser guard and the simulated rig."""
