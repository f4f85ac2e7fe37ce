"""Reading a table's times."""
