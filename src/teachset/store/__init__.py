"""The saved folder, and model files."""
