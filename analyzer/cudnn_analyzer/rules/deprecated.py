"""A function that cuDNN 9 has deprecated, and that still works.

Pooling, convolution, activation, batch normalisation and more are deprecated in favour of the graph API. Nothing needs
to change today. These uses are counted, and listed with `--show-deprecated`. They never fail a scan.

Before:

```cpp
#include <cudnn.h>
cudnnStatus_t create(cudnnPoolingDescriptor_t* pooling) { return cudnnCreatePoolingDescriptor(pooling); }
```

After:

```cpp
#include <cudnn.h>
cudnnStatus_t create(cudnnBackendDescriptor_t* pooling) {
  return cudnnBackendCreateDescriptor(CUDNN_BACKEND_RESAMPLE_DESCRIPTOR, pooling);
}
```
"""

from collections.abc import Iterator

from cudnn_analyzer.finding import Consequence, Finding
from cudnn_analyzer.languages.document import Document
from cudnn_analyzer.project.tree import Tree, per_tree

IS_NOTE = True


@per_tree
def _deprecated(tree: Tree) -> frozenset[str]:
    functions = tree.catalog.functions(tree.target)
    return frozenset(f.name for f in functions if f.deprecated and f.deprecated <= tree.version)


def check(document: Document) -> Iterator[Finding]:
    for use in document.uses(_deprecated(document.tree), with_parser=False):
        message = f"cuDNN 9 deprecates {use.name}, which still works"
        yield Finding(use.source, use.start, use.end, use.name, message, "nothing, for now", Consequence.NONE)
