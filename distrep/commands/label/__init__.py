"""`distrep label`: consensus from categorical labels, and whose labels are overruled."""
