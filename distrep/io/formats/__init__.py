"""One module for each format. They find rows and cells, and know nothing of what columns mean."""
