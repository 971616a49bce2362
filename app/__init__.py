"""Entry points: the terminal app, the commands and the local endpoint."""
