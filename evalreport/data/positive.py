"""Names the two classes of a binary task, and says which is the positive one and why."""

from collections import Counter

from evalreport import wording
from evalreport.config import Config
from evalreport.data.label_faults import quoted
from evalreport.errors import InputError
from evalreport.spelling import CONVENTIONAL_PAIRS, binary_key, label_text

MINORITY = 0.4


def two_classes(
    config: Config, labels: Counter[str], found: Counter[str], listed: list[str]
) -> tuple[tuple[str, str], str]:
    """The negative and the positive one, and the sentence that says why."""
    spelt: dict[str, str] = {}  # the classes' own spelling, else the labels' commonest
    for value in [*listed, *sorted(found, key=lambda value: (-labels[value], value))]:
        spelt.setdefault(binary_key(value), value)
    pair = next((pair for pair in CONVENTIONAL_PAIRS if set(spelt) <= set(pair)), None)
    if pair:
        as_words = {"0": "false", "1": "true"} if {"true", "false"} & {*map(str.casefold, spelt.values())} else {}
        spelt = {key: spelt.get(key, as_words.get(key, key)) for key in pair}
    if config.positive is not None:
        positive, why = binary_key(label_text(config.positive)), "as configured"
        if positive not in spelt:
            spelt = {key: name for key, name in spelt.items() if key in map(binary_key, [*found, *listed])}
            if len(spelt) == 2:
                raise InputError(
                    f"positive: '{config.positive}' never occurs. The labels are {quoted(spelt.values())}."
                )
            spelt[positive] = config.positive
    elif pair:
        positive, why = pair[1], f"as is usual for '{spelt[pair[0]]}' and '{spelt[pair[1]]}'"
    else:
        total = labels.total() or 1  # every label may be pending
        shares = {key: sum(n for value, n in labels.items() if binary_key(value) == key) / total for key in spelt}
        positive = min(shares, key=shares.__getitem__)
        if not 0 < shares[positive] < MINORITY:
            raise InputError(
                f"Cannot tell which of {quoted(spelt.values())} in the column '{config.label}' is the positive class. "
                f"Name it, as in positive: {spelt[positive]}."
            )
        why = f"because it is the minority, with {wording.percent(shares[positive])} of the rows"
    negative = next((name for key, name in spelt.items() if key != positive), f"not {spelt[positive]}")
    return (negative, spelt[positive]), f"The positive class is '{spelt[positive]}', {why}."
