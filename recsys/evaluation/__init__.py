"""Both papers' offline measures."""
