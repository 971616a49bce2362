"""Panes and tables. They draw what they are given and never touch a file."""
