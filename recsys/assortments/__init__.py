"""Sets that go together: the learned recipe, and the paper's.

Iqbal et al. 2018, "A Multimodal Recommender System for Large-scale Assortment Generation in E-commerce".
"""
