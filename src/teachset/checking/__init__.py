"""Measure and certify teaching sets. Nothing here imports a teacher."""
