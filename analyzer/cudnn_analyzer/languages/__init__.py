"""One front end for each language. Each turns a source into a ``Document``, which is all that the rules see."""
