import json

import jsonschema
import pytest

from tests.support import cli, needs
from tools.fetch_cudnn import SARIF_SCHEMA

FILES = {
    "a b.c": "#if CUDNN_VERSION >= 9100\n#endif\nint é = cudnnRNNForwardInference() + cudnnPoolingForward();\n",
    "cut.c": "cudnn".encode("utf-16")[:-1],
}


@needs(SARIF_SCHEMA)
def test_sarif_fits_its_schema(tree):
    tree(FILES)
    log = json.loads(cli("scan", "--format", "sarif", "--show-deprecated", status=2).stdout)
    schema = json.loads(SARIF_SCHEMA.read_bytes())
    jsonschema.validate(log, schema)
    (run,) = log["runs"]
    assert [(run["tool"]["driver"]["rules"][r["ruleIndex"]]["id"], r["level"]) for r in run["results"]] == [
        ("deprecated", "note"), ("version-threshold", "error"), ("removed-api", "error"),
    ]  # fmt: skip
    place = run["results"][2]["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startColumn"]) == ("a%20b.c", 9)
    assert not run["invocations"][0]["executionSuccessful"]

    run["results"][0]["level"] = "fatal"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(log, schema)


def test_a_file_name_cannot_start_a_workflow_command(tree):
    tree({"a,line=9::x\n::stop-commands::50%.c": "int n = cudnnRNNForwardInference();\n"})
    commands = [line for line in cli("scan", "--format", "github", status=1).stdout.splitlines() if "::" in line]
    assert len(commands) == 1
    assert commands[0].startswith(
        "::error file=a%2Cline=9%3A%3Ax%0A%3A%3Astop-commands%3A%3A50%25.c,line=1,col=9,title=removed-api::a,line=9"
    )


def test_text_ends_with_a_summary_and_the_next_step(tree):
    tree({"a.c": FILES["a b.c"]})
    assert cli("scan", status=1).stdout.splitlines()[-8:] == [
        "2 findings in 1 file:",
        "     1  version-threshold",
        "     1  removed-api (the shim cures 1)",
        "Deprecated but still working: 1 use. List them with --show-deprecated.",
        "--fix rewrites 1. See how with --diff.",
        "To build with no edit, add $(cudnn-compat flags) to the compiler's command.",
        "To ship without cudnn-compat, commit the two files of: cudnn-compat vendor DIR",
        "To port by hand, start with: cudnn-compat explain version-threshold",
    ]
