"""The rows: reading them, their times, and which side of the split each is on."""
