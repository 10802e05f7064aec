"""Guo et al. 2020, "Deep Learning-based Online Alternative Product Recommendations at Scale"."""
