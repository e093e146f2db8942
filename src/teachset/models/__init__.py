"""Read fitted models and pin their settings: the only place that touches their internals."""
