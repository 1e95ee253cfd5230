"""The command line: arguments and printing. The logic is in the other packages."""
