"""Opening a file as tables of cells."""
