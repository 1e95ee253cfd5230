"""One object, for programs. docs/scan.md lists its keys."""

import json
from dataclasses import asdict

from cudnn_analyzer.finding import Report


def write(report: Report) -> None:
    findings = [
        {
            "path": found.source.display,
            "line": found.line,
            "column": found.column,
            "rule": found.rule,
            "severity": "error",
            "symbol": found.symbol,
            "message": found.message,
            "instead": found.instead,
            "shim_cures": found.shim_cures,
        }
        for found in report.findings
    ]
    print(json.dumps({"findings": findings, "skipped": list(map(asdict, report.skipped))}, indent=1))
