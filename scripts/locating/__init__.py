"""The cases, scorer and peers of ``scripts.benchmark_locate``."""
