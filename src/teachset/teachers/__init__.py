"""How rows are made."""
