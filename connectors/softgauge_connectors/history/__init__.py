"""Historian exports, as they are really saved, read into one `Series` for each tag."""
