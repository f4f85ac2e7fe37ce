"""Programs to copy. They use softgauge only through its HTTP API."""
