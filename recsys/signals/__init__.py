"""Spark: what shoppers compared, clicked and bought together."""
