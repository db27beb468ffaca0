"""Software for the RA scanner. Imports nothing: this runs before the laser guard does."""
