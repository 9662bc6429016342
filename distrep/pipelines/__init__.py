"""One module per command, each telling its job from input to published run."""
