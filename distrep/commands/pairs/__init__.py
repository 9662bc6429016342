"""`distrep pairs`: a ranking from votes between two items."""
