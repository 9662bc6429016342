"""How rows, arrays and blocks pass from one stage to the next."""
