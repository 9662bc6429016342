"""The body of each command's page, as the values of `layout`."""
