"""One file per tab or dialog."""
