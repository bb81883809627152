"""Rows that were kept or dropped by what happened after their prediction."""
