"""One module per protocol, each speaking chat completions to the rest of the program."""
