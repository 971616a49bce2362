"""What models exist: models.dev, endpoints' own lists, and the query language."""
