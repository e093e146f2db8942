"""Tables, model files and the saved folder: plain arrays and records in and out."""
