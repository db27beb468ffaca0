"""Dark, flat, bad pixels, scale and drift, from the frames and numbers given."""
