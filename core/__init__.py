"""Errors, frames, joints, file readers and statistics that every other folder may use."""
