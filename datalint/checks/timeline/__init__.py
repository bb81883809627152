"""What the rules on availability share: causes, per-row stamps and recomputed windows."""
