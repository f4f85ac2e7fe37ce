"""Reading a table's values and qualities into series."""
