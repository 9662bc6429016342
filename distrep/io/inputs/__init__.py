"""From a whole input, such as a log or a list, to the batches that commands read."""
