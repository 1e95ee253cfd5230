"""A release of cuDNN 9 is written with four digits.

cuDNN 9.5 is 90500, not 9500. So `>= 9500` already holds on 9.0, and the range from 9000 to 9999 is empty.
`>= 9000` and `< 9000` are not reported: they still tell 9 from 8.

The fix is safe: it writes the same release with five digits.
"""

import re
from collections.abc import Iterator

from cudnn_analyzer.finding import Finding, Fix
from cudnn_analyzer.meaning.comparisons import Comparison, comparisons, quantities_if
from cudnn_analyzer.meaning.flow import choice_testing, gives_up, is_live
from cudnn_analyzer.meaning.quantities import Quantities, Quantity
from cudnn_analyzer.source import Source
from cudnn_analyzer.tree import Tree

_TRIGGER = re.compile(r"9(?<![\w.]9)['_]?\d{3}(?![\d.])|10['_]?000(?!\d)")


def _meant(quantities: Quantities, found: Comparison) -> int | None:
    """The five-digit number, if the four-digit one gives a wrong answer."""
    if (found.operator, found.number) in (("<", 10000), (">=", 10000), ("<=", 9999), (">", 9999)):
        # By itself this tells the two schemes apart. As the end of a range from 9000, or a refusal, it means cuDNN 10.
        others = comparisons(quantities, Quantity.VERSION, within=found.expr.condition())
        tested = choice_testing(quantities.outline, found.expr.start)
        is_refusal = found.operator[0] == ">" and tested and gives_up(quantities.outline, tested[1])
        return found.number + 90000 if is_refusal or any(9000 <= other.number < 9999 for other in others) else None
    is_wrong = 9000 < found.number < 10000 or (found.number == 9000 and found.operator not in (">=", "<"))
    return found.number + 81000 if is_wrong else None


def check(tree: Tree, source: Source) -> Iterator[Finding]:
    quantities = quantities_if(tree, source, _TRIGGER)
    for found in comparisons(quantities, Quantity.VERSION) if quantities else ():
        assert quantities
        if (meant := _meant(quantities, found)) and is_live(tree, source, found.expr.condition().start):
            token = found.written.token
            message = f"cuDNN 9's numbers start at 90000, so every release of 9 is above {found.number}"
            is_inline = found.expr.start <= token.start < found.expr.end  # a named constant may have other uses
            fix = (Fix.safe if is_inline else Fix.unsafe)(
                token.start, token.end, re.sub(r"\d[\d'_]*", str(meant), token.text)
            )
            yield Finding(source, token.start, token.end, "CUDNN_VERSION", message, f"write {meant}", fix=fix)
