"""A release of cuDNN 9 is written with four digits.

cuDNN 9.5 is 90500, not 9500. So `>= 9500` already holds on 9.0, and the range from 9000 to 9999 is empty.
`>= 9000` and `< 9000` are not reported: they still tell 9 from 8.

Before:

```cpp
#include <cudnn.h>
bool has_graphs() { return cudnnGetVersion() >= 9500; }
```

After:

```cpp
#include <cudnn.h>
bool has_graphs() { return cudnnGetVersion() >= 90500; }
```

The fix writes the same release with five digits. It is safe where the number is written in the test, and a parser shows
that the other side is always cuDNN's own version.
"""

import re
from collections.abc import Iterator

from cudnn_analyzer.analysis.comparisons import Comparison, comparisons
from cudnn_analyzer.analysis.reachability import gives_up, is_live
from cudnn_analyzer.analysis.spelling import Part
from cudnn_analyzer.analysis.values import Values, values_of
from cudnn_analyzer.finding import Consequence, Finding, Fix
from cudnn_analyzer.fixes.safety import is_certainly_the_version, is_plain_code
from cudnn_analyzer.languages.document import Document


def _meant(values: Values, found: Comparison) -> int | None:
    """Return the five-digit number, if the four-digit one gives a wrong answer."""
    if (found.operator, found.number) in (("<", 10000), (">=", 10000), ("<=", 9999), (">", 9999)):
        # By itself this tells the two schemes apart. As the end of a range from 9000, or a refusal, it means cuDNN 10.
        starts = comparisons(values, Part.VERSION, within=found.expr.condition(), numbers=range(9000, 9999))
        tested = values.document.choice_testing(found.expr.start)
        is_refusal = found.operator[0] == ">" and tested and gives_up(values.document, *tested)
        return found.number + 90000 if is_refusal or any(starts) else None
    is_wrong = 9000 < found.number < 10000 or (found.number == 9000 and found.operator not in (">=", "<"))
    return found.number + 81000 if is_wrong else None


def _fix(values: Values, found: Comparison, meant: int) -> Fix | None:
    document = values.document
    token = found.written.token
    if not found.is_inline:
        # A named constant can change only if this test is its one use.
        name = next(side.uncast().last_name for side in found.expr.args if side is not found.subject)
        if len(re.findall(rf"\b{name}\b", document.code)) > 2:
            return None
    tested = document.choice_testing(token.start)
    is_label = tested is not None and tested[0].is_switch  # The new number might repeat another label.
    is_safe = (
        found.is_inline
        and not is_label
        and is_plain_code(document, token.start)
        and is_certainly_the_version(values, found.subject)
    )
    if document.source.text[token.start : token.end] != token.text:
        return None
    return Fix(token.start, token.end, re.sub(r"\d[\d'_]*", str(meant), token.text, count=1), is_safe)


def check(document: Document) -> Iterator[Finding]:
    values = values_of(document)
    for found in comparisons(values, Part.VERSION, numbers=range(9000, 10001)):
        if (meant := _meant(values, found)) and is_live(document, found.expr.condition().start):
            token = found.written.token
            message = f"cuDNN 9's numbers start at 90000, so every release of 9 is above {found.number}"
            fix = _fix(values, found, meant)
            yield Finding(
                document.source,
                token.start,
                token.end,
                "CUDNN_VERSION",
                message,
                f"write {meant}",
                Consequence.SILENT,
                fix=fix,
            )
