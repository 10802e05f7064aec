"""A furniture shop generated from a seed, with planted styles."""
