"""What could replace a product: the learned recipe, and the paper's.

Guo et al. 2020, "Deep Learning-based Online Alternative Product Recommendations at Scale".
"""
