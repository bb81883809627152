"""Point-in-time recomputation: each declared aggregate, made again from its events and held to the stored column."""
