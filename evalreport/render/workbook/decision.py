"""The first sheet: page one's sentences, and the facts of the run."""

from collections.abc import Iterator
from typing import Any

from evalreport.render.checks import gate_verdict
from evalreport.render.page_one.answer import Answer
from evalreport.render.sections import summary
from evalreport.render.view import View, sentence_case
from evalreport.render.workbook.sheet import Block, Line, Tone
from evalreport.results.facts import DatasetFacts

_TONES: dict[str, Tone] = {"pass": "good", "warn": "doubtful", "fail": "bad", "neutral": "strong"}


def _answer(view: View, answer: Answer, tone_of_the_run: str) -> Iterator[Line]:
    yield Line("Action", answer.action, _TONES[answer.tone])
    yield Line("Why", answer.reason)
    if view.results.verdict:
        yield Line("Verdict", f"{gate_verdict(view.results)}.", _TONES[tone_of_the_run])
    else:
        yield Line("Verdict", "None, as the config sets no gates.", "muted")
    for objection in answer.objections:
        yield Line(objection.label, objection.text)
    for note in answer.notes:
        yield Line("Note", note)
    if answer.certainty:
        yield Line("How sure", answer.certainty)
    yield Line("Next", answer.step.text)


def _worth_knowing(page: dict[str, Any]) -> Iterator[Line]:
    if page["failing"]:
        yield Line("Detail", f"{page['failing'].title}.")
    for finding in page["also"]:
        yield Line(sentence_case(finding.severity), finding.message)
    if page["more_also"]:
        yield Line("More", f"The sheet Findings has {page['more_also']:,} more.")


def _measure(page: dict[str, Any]) -> Iterator[Line]:
    if page["why"]:
        yield Line("What it is", page["scale"])
        yield Line("Why this one", page["why"])
    if page["why"] and page["against_accuracy"]:
        yield Line("Why not accuracy", page["against_accuracy"])


def _dataset(facts: DatasetFacts) -> str:
    sizes = {"rows evaluated": facts.rows, "waiting for labels": facts.rows_pending, "dropped": facts.rows_dropped}
    counted = ", ".join(f"{size:,} {words}" for words, size in sizes.items() if size)
    streamed = ". It was streamed, so the metrics across thresholds come from fine score bins"
    return f"{facts.name}: {counted}{streamed if facts.mode == 'streaming' else ''}."


def _run(view: View) -> Iterator[Line]:
    run = view.results.run
    yield Line("Judged on", summary.eyebrow(view))
    for label, text in view.appearance.details.items():
        yield Line(label, text)
    if run.baseline:
        yield Line("Baseline", run.baseline)
    for facts in run.datasets:
        yield Line("Dataset", _dataset(facts))
    yield Line("Run", run.run_id)
    yield Line("Made", f"{run.time[:16].replace('T', ' ')} UTC, with evalreport {run.version}")


def decision(view: View) -> list[Block]:
    page: dict[str, Any] = summary.build(view)
    tiles = [Line(tile.figure, "; ".join(filter(None, [tile.caption, tile.comparison]))) for tile in page["tiles"]]
    blocks = [
        Block("The decision", list(_answer(view, page["answer"], page["tone"]))),
        Block(page["tiles_heading"], tiles),
        Block("Also worth knowing", list(_worth_knowing(page))),
        Block(f"The measure: {page['quality']}", list(_measure(page))),
        Block("The run", list(_run(view))),
    ]
    return [block for block in blocks if block.lines]
