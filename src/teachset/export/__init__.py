"""A student, written out for other programs."""
