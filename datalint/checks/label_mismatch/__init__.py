"""A label that is not what its aggregate gives, or what an earlier export held as final."""
