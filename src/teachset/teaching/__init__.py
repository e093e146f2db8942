"""The public calls that build sets, and the steps that they share."""
