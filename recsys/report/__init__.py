"""Evaluations as pages for people."""
