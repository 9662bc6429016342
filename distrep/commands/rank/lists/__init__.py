"""Rankings within each category of items, and for each class of raters."""
