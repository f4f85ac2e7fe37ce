"""A first look at a plant's history, and the config that it suggests. Nothing here needs torch or Numba."""
