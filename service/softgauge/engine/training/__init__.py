"""Training jobs: when they run, what they do, and the model versions that they give."""
