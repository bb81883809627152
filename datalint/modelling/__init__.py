"""Fitting models to a spec's rows. Nothing outside this package imports scikit-learn."""
