"""`distrep audit`: how a classifier's predictions treat each class."""
