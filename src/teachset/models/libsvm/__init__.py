"""LIBSVM's files, and the models that they hold."""
