"""Terahertz files joined to the terahertz models: what the commands and the live gauge share."""
