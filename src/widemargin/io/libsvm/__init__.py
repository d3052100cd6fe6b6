"""LIBSVM's model files, in and out."""
