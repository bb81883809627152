"""Columns that are made from an entity's later rows, or from labels that were not known yet."""
