"""The work behind each entry of the catalogue."""
