"""For programs. docs/verify.md lists its keys."""

import json
import math

from cudnn_harness.report import Report


def render(report: Report) -> str:
    comparisons = [
        {
            "case": case,
            "subject": match.subject,
            "judge": match.judge,
            "verdict": found.verdict.value,
            "error": found.error if math.isfinite(found.error) else None,
            "detail": found.detail,
        }
        for match in report.matches
        for case, found in match.comparisons.items()
    ]
    cases = set(report.cases)
    subjects = [
        {
            "name": subject.name,
            "about": subject.run.about,
            "seconds": {case: r.seconds for case, r in subject.run.results.items() if r.seconds and case in cases},
        }
        for subject in report.subjects
    ]
    head = {"passed": report.passed, "gpu": report.gpu, "command": report.command, "not_covered": report.not_covered}
    body = {"flags": [flag._asdict() for flag in report.flags], "comparisons": comparisons, "subjects": subjects}
    return json.dumps(head | body, indent=1) + "\n"
