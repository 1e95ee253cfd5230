"""One rule a module. Its docstring is its page, and its ``check(tree, source)`` yields its findings."""
