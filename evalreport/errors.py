"""The failures that evalreport explains in words, and the warnings that it records beside its results."""

import difflib
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass


class EvalReportError(Exception):
    """The machine failed: a full disk, a missing library, an unreachable server. The command exits 1."""


class InputError(EvalReportError):
    """The command, config or data must be fixed. The message gives the place, the cause and the fix. Exit 2."""


@dataclass(frozen=True)
class Notice:
    """One record of the report's `warnings`."""

    code: str
    message: str
    dataset: str | None = None
    model: str | None = None


def did_you_mean(found: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that names the nearest known word; empty when none is near."""
    by_case = {word.casefold(): word for word in known}
    nearest = difflib.get_close_matches(found.casefold(), by_case, n=1)
    return f" Did you mean '{by_case[nearest[0]]}'?" if nearest else ""


def one_of(found: str, known: Iterable[str]) -> str:
    """Like `did_you_mean`, but lists the known words when none is near."""
    words = list(known)
    return did_you_mean(found, words) or f" Choose from: {', '.join(words[:30])}{', ...' if words[30:] else ''}."


def mask(text: str, secrets: Iterable[str]) -> str:
    """Without the secrets, also where a message has escaped one, made a path of it or cut it short."""
    forms: set[str] = set()
    for secret in secrets:
        as_path = (os.path.normpath(own) for own in (secret, secret.replace("\\", "/")))
        beginnings = (secret[:length] for length in range(24, min(len(secret), 200)))
        forms.update([secret, repr(secret)[1:-1], *secret.splitlines(), *as_path, *beginnings])
    for form in sorted(forms, key=len, reverse=True):
        if len(form) > 3:
            text = text.replace(form, "***")
    return text


def scrub(text: str, secrets: Iterable[str] = ()) -> str:
    """Without the given secrets, and without the user, password and parameters of any address."""
    text = mask(text, secrets)
    text = re.sub(r"(://)\S*@", r"\1***@", text)
    return re.sub(r"(://[^\s?]*\?)\S*=\S*", r"\1***", text)


def missing_extra(purpose: str, extra: str) -> InputError:
    return InputError(f"{purpose} needs the '{extra}' extra. In a clone of evalreport, run: pip install \".[{extra}]\"")
