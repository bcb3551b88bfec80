"""One module for each job of the command line, imported only when it is chosen."""
