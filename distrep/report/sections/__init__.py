"""The parts of a page. Each command has a module of its name here, with a function `body`."""
