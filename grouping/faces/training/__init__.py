"""Fitting a `Locator` to labelled pictures."""
