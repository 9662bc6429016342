"""From a fit to a published order of items, for every command that ranks or reads a ranking."""
