"""Reads and checks every dataset of a run. A first pass settles classes and groups; later passes only encode."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from evalreport.config import Config
from evalreport.data import memory, settle
from evalreport.data.assemble import assemble
from evalreport.data.encode import Encoder
from evalreport.data.first_pass import FirstPass, first_pass, segmentations
from evalreport.data.models import model_notices, settle_model, threshold_notices
from evalreport.data.numbers import UnsettledMark
from evalreport.data.plan import Plan, make_plan
from evalreport.data.predicted import respelling_notices, suspicious_classes
from evalreport.data.read.table import Table, check_unchanged
from evalreport.data.rules import Rules
from evalreport.data.segments import check_named_groups, quantile_cuts, similar_values
from evalreport.data.survey import Survey
from evalreport.errors import InputError
from evalreport.predictions import Cuts, Dataset, Mapper, Task

MOST_DISCOVER_COLUMNS = 20


@dataclass(frozen=True)
class Precedent:
    """What a saved run has settled for this one."""

    task: Task | None = None  # whose classes stand in for those of labels that are pending
    cuts: Mapping[str, Cuts] = field(default_factory=dict)  # by dataset


def check_columns(config: Config, scratch: Path) -> list[Table]:
    """Finds every configured column without reading the rows, beyond those that name classes or models."""
    return [table for source in make_plan(config, {}, scratch).sources.values() for table in source.tables]


def load_datasets(
    config: Config,
    frames: Mapping[str, Any],
    mapper: Mapper,
    scratch: Path,
    precedent: Precedent | None = None,
    traced: bool = False,
) -> tuple[Task, list[Dataset]]:
    """With `traced`, any row can be followed back to its place in the input."""
    precedent = precedent or Precedent()
    plan = replace(make_plan(config, frames, scratch), traced=traced)
    try:
        return _load_within_the_limit(config, plan, mapper, precedent)
    finally:  # a change is also the true cause of any error that it led to
        check_unchanged([table for source in plan.sources.values() for table in source.tables])


def _load_within_the_limit(
    config: Config, plan: Plan, mapper: Mapper, precedent: Precedent
) -> tuple[Task, list[Dataset]]:
    if len(config.discover) > MOST_DISCOVER_COLUMNS:
        raise InputError(
            f"discover lists {len(config.discover)} columns; the limit is {MOST_DISCOVER_COLUMNS}. Remove some."
        )
    sizes = [memory.Size.before_reading(config, plan, name) for name in plan.sources]
    streamed = memory.choose_streamed(config, sizes)
    while True:
        task, datasets = _load(config, plan, mapper, {name: name in streamed for name in plan.sources}, precedent)
        # Only the rows show how many classes, groups and positives there are, so more may have to stream.
        sizes = [size.as_read(task, dataset) for size, dataset in zip(sizes, datasets, strict=True)]
        loaded_streamed, streamed = streamed, memory.choose_streamed(config, sizes, streamed)
        if streamed == loaded_streamed:
            memory.announce(config, streamed)
            return task, datasets
        del datasets


def _load(
    config: Config, plan: Plan, mapper: Mapper, streams: Mapping[str, bool], precedent: Precedent
) -> tuple[Task, list[Dataset]]:
    reads, found, as_written, rules = _read_until_settled(config, plan, mapper, streams, precedent)
    # A class whose every row a model abstained on must not vanish from the averages.
    found.labels.get("label", Counter()).update(
        dict.fromkeys({*as_written.labels.get("label", ())} - {*rules.empty_labels}, 0)
    )
    classes = settle.find_classes(config, plan, found, rules, precedent.task)
    models = tuple(settle_model(config, at, name, classes, found) for at, name in enumerate(plan.models))
    task = Task(classes.kind, classes.names, models, config.weight_type if config.weight else None, classes.reason)
    encoder = Encoder(classes, models, plan.classes, config.costs)
    notices, positive = reads[config.primary].notices, encoder.score_fields.get(classes.spelling(classes.names[-1]), 0)
    for at, model in enumerate(models):
        notices += model_notices(config, at, model, classes, found)
        for read in reads.values():
            read.notices += threshold_notices(config, at, model, classes, positive, read.survey)
    if rules.respelt:
        for column, written in settle.written_predictions(plan, as_written).items():
            notices += respelling_notices(plan.models[column.model or 0], written, rules.respelt[column.key], classes)
    predicted = {plan.models[column.model or 0]: own for column, own in settle.written_predictions(plan, found).items()}
    if not found.pending:  # else a class that no label holds may only be late
        notices += suspicious_classes(config, classes, found.labels.get("label", ()), predicted, bool(plan.classes))
    notices += similar_values(set(classes.names), f"Column '{config.label}'")
    datasets = [assemble(config, plan, name, reads.pop(name), encoder, task) for name in streams]
    _check_named_groups(config, plan, [dataset.everyone for dataset in datasets])
    return task, datasets


def _check_named_groups(config: Config, plan: Plan, datasets: list[Dataset]) -> None:
    by_dataset = [(*dataset.segmentations, *dataset.discover, *dataset.bands) for dataset in datasets]
    for fields, *splits in zip(segmentations(config, plan).values(), *by_dataset, strict=True):
        check_named_groups(fields, [group for split in splits for group in split.groups])


def _read_until_settled(
    config: Config, plan: Plan, mapper: Mapper, streams: Mapping[str, bool], precedent: Precedent
) -> tuple[dict[str, FirstPass], Survey, Survey, Rules]:
    """A clean file is read once. Where the whole of it changes what a cell means, it is read again.

    The surveys are of all datasets: as they are in the end, and before their predictions were respelt.
    """
    rules, as_written = Rules.of(config, plan.multilabel, plan.classes), Survey()
    rules = replace(rules, droppable=config.droppable, pending=config.allows_pending, traced=plan.traced)
    while True:
        try:
            reads = _read_all(config, plan, rules, mapper, streams, precedent)
        except UnsettledMark:
            rules = replace(rules, marks=settle.find_decimal_marks(plan))
            continue
        found = Survey()
        for read in reads.values():
            found.add(read.survey)
        if not config.classes:
            settle.add_late_classes(found, precedent.task)
        if (empty := settle.empty_labels(config, plan, found, rules)) != rules.empty_labels:
            rules = replace(rules, empty_labels=empty)
        elif rules.respelt is None and any((respelt := settle.respellings(config, plan, found, rules)).values()):
            rules, as_written = replace(rules, respelt=respelt), found
        else:
            return reads, found, as_written, rules
        del reads, read


def _read_all(
    config: Config, plan: Plan, rules: Rules, mapper: Mapper, streams: Mapping[str, bool], precedent: Precedent
) -> dict[str, FirstPass]:
    """A reference dataset goes first, since its quantiles cut the others."""
    reads, cuts = {}, precedent.cuts
    for name in sorted(streams, key=lambda name: name != config.reference_dataset):
        reads[name] = first_pass(config, plan, name, rules, mapper, streams[name], cuts.get(name, {}))
        if name == config.reference_dataset:
            cuts = dict.fromkeys(streams, quantile_cuts(plan.fields, reads[name].survey.groups))
    return reads
