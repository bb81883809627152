"""The spec: its keys, its YAML, and when each column is available. Nothing here imports a data library."""
