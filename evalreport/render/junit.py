"""The checks of the gates as JUnit XML, which CI servers show as tests."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from evalreport.results import Results
from evalreport.results.rows import GateRow
from evalreport.wording import describe_segment, printable

_Outcome = Literal["passed", "failure", "skipped"]


@dataclass(frozen=True)
class _Case:
    name: str
    dataset: str
    outcome: _Outcome
    reason: str
    warns: bool = False


def _cases(results: Results) -> Iterator[_Case]:
    if results.gates.is_empty():  # Jenkins aborts on a file without tests, and a passed test would claim too much
        yield _Case("gates", results.run.primary_dataset, "skipped", "This run has no gates, so nothing was checked.")
    seen: Counter[str] = Counter()
    for check in GateRow.from_frame(results.gates):
        # A CI server follows a test by its name, so bins keep theirs.
        name = printable(f"{check.name}: {check.model}, {describe_segment(check.segment, words=str)}")
        seen[name] += 1
        unique = name if seen[name] == 1 else f"{name} #{seen[name]}"
        # An undecided check that fails the run must not look harmless.
        outcome: _Outcome = "failure" if check.blocks else "passed" if check.status == "pass" else "skipped"
        yield _Case(unique, check.dataset, outcome, printable(check.reason), check.warns)


def junit(results: Results) -> str:
    cases = list(_cases(results))
    outcomes = Counter(case.outcome for case in cases)
    totals = {"tests": len(cases), "failures": outcomes["failure"], "errors": 0, "skipped": outcomes["skipped"]}
    counts = {name: str(total) for name, total in totals.items()}
    root = ElementTree.Element("testsuites", {"name": "evalreport", **counts})
    suite = ElementTree.SubElement(
        root, "testsuite", {"name": printable(results.run.title), "timestamp": results.run.time[:19], **counts}
    )
    for case in cases:
        test = ElementTree.SubElement(
            suite, "testcase", name=case.name, classname=printable(f"evalreport.{case.dataset}")
        )
        if case.outcome != "passed":
            message = f"Warning: {case.reason}" if case.warns else case.reason
            # Twice, because Jenkins shows the attribute and GitLab the text.
            ElementTree.SubElement(test, case.outcome, message=message).text = message
        ElementTree.SubElement(test, "system-out").text = case.reason
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"
