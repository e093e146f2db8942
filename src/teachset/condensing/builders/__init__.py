"""How a condensed set's rows are found: by moments, by choosing, or by choosing and moving."""
