"""For CI: a suite for each subject and judge, and a test for each case."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from cudnn_compat.terminal import printable
from cudnn_harness.compare import Verdict
from cudnn_harness.report import Match, Report


def _suite(report: Report, match: Match) -> Element:
    suite = Element("testsuite", name=(title := printable(f"{match.subject} against {match.judge}")))
    results = next(subject for subject in report.subjects if subject.name == match.subject).run.results
    slower = {f.case: f.detail for f in report.failing_flags if (f.subject, f.judge) == (match.subject, match.judge)}
    for case, found in match.comparisons.items():
        test = SubElement(suite, "testcase", classname=title, name=case, time=f"{results[case].seconds:.6f}")
        if found.verdict.is_failure or case in slower:
            message = str(found) if found.verdict.is_failure else f"slower: {slower[case]}"
            SubElement(test, "failure", message=printable(message)).text = printable(f"{report.command} {case}")
        elif found.verdict in (Verdict.UNSUPPORTED, Verdict.NOT_COMPARED):
            SubElement(test, "skipped", message=printable(str(found)))
    if match.compared_nothing:
        SubElement(
            SubElement(suite, "testcase", classname=title, name="any case"), "failure", message="nothing was compared"
        )
    for key, path in (("tests", "testcase"), ("failures", "*/failure"), ("skipped", "*/skipped")):
        suite.set(key, str(len(suite.findall(path))))
    return suite


def render(report: Report) -> str:
    root = Element("testsuites", name="cudnn-compat verify")
    root.extend([_suite(report, match) for match in report.matches])
    indent(root)
    return str(tostring(root, encoding="us-ascii", xml_declaration=True), "ascii") + "\n"
