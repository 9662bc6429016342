"""`distrep explain`: why an item stands where it does, from published runs alone."""
