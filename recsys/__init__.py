"""Alternative products and whole-room assortments for a shop."""
