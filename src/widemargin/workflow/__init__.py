"""What the command does, from a file to a model and from a model to figures. Prints nothing."""
