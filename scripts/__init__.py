"""Benchmarks, training and figures. Run each from the checkout as ``python -m scripts.NAME``."""
