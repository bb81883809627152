"""Finds specs, runs the rules on them and resolves what they find."""
