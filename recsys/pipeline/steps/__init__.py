"""Thin shells that move artefacts in and out of the plain functions."""
