"""`distrep suspects`: the accounts behind incidents, and rings that rate in lockstep."""
