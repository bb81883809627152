"""Rules that follow from declarations, held to the rows. They load without a data library."""
