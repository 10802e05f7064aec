"""Shops' files to the two canonical tables: catalogue and events."""
