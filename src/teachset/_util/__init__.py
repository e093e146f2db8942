"""Small tools that know nothing of teaching."""
