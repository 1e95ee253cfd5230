"""A test of the minor version that applies to more than one major version.

`CUDNN_MAJOR >= 8 && CUDNN_MINOR >= 5` is meant as "8.5 or later", and is false on 9.0 to 9.4.

Before:

```cpp
#include <cudnn.h>
#if CUDNN_MAJOR >= 8 && CUDNN_MINOR >= 5
#define HAS_NORM_GRAPHS 1
#endif
```

After:

```cpp
#include <cudnn.h>
#if CUDNN_VERSION >= 8500
#define HAS_NORM_GRAPHS 1
#endif
```
"""

from collections.abc import Iterator

from cudnn_analyzer.analysis.comparisons import comparisons, span_of
from cudnn_analyzer.analysis.evaluation import evaluator
from cudnn_analyzer.analysis.reachability import is_live, may_run
from cudnn_analyzer.analysis.spelling import Part
from cudnn_analyzer.analysis.values import Values, values_of
from cudnn_analyzer.finding import Consequence, Finding
from cudnn_analyzer.languages.document import Document
from cudnn_analyzer.languages.expressions import Expr
from cudnn_catalog import Version


def _depends_on_minor(values: Values, condition: Expr, major: int) -> bool:
    versions = [Version(major, minor, 0) for minor in range(10)]
    reached = [version for version in versions if may_run(values.document, condition.start, version)]
    return len({evaluator(values, version, guesses=True).truth(condition, is_lenient=True) for version in reached}) > 1


def _has_own_test_for_9(values: Values, condition: Expr) -> bool:
    """Return true for a test such as ``(MAJOR == 8 && MINOR >= 9) || (MAJOR == 9 && MINOR >= 2)``."""
    return any(
        found.operator in ("==", ">=")
        for found in comparisons(values, Part.MAJOR, within=condition, numbers=range(9, 10))
    )


def check(document: Document) -> Iterator[Finding]:
    values = values_of(document)
    for found in comparisons(values, Part.MINOR, numbers=range(10)):
        condition = found.expr.condition()
        spans_majors = all(_depends_on_minor(values, condition, major) for major in (8, 9))
        if spans_majors and not _has_own_test_for_9(values, condition) and is_live(document, condition.start):
            message = "the minor version starts again at 9.0, so this test, meant for cuDNN 8, goes wrong on 9"
            instead = "test the minor only for one major version, or compare the whole version"
            span = span_of(document, found.expr, found.written)
            yield Finding(document.source, *span, "CUDNN_MINOR", message, instead, Consequence.SILENT)
