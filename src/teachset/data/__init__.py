"""The user's rows: their roles, their columns, and the steps that transform them."""
