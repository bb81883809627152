"""What the rules on the split share: its boundaries, and the entities, twins and fits that cross them."""
