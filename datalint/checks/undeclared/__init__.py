"""Rules that read the rows alone, whatever the spec says. They run after the declared ones."""
