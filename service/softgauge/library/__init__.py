"""The Python API: the engine and the HTTP calls, in DataFrames and aware datetimes."""
