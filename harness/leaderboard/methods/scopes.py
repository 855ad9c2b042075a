"""Joins what is said about several views or benchmarks, so that nothing is repeated."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from .passage import all_of

# Only these are known not to be names, so only they lose their capital after a comma.
_COMMON_WORD = re.compile(
    r"(A|All|An|Connectomes|Each|For|In|It|Its|Means|Models|More|No|Of|One|Predictions|Scores|Subjects|The|These|They"
    r"|This|To|Two|Values|We|Where|With|Within) "
)


def merged(sentences: Mapping[str, Sequence[str]], noun: str) -> list[str]:
    """First the sentences that hold for all the names. Then the others, each run after the names that it holds for."""
    owners, runs = defaultdict[str, list[str]](list), defaultdict[tuple[str, ...], list[str]](list)
    for name, own in sentences.items():
        for sentence in dict.fromkeys(own):
            owners[sentence].append(name)
    for sentence, names in owners.items():
        runs[tuple(names)].append(sentence)
    runs.pop(tuple(sentences), None)
    found = [sentence for sentence in next(iter(sentences.values())) if len(owners[sentence]) == len(sentences)]
    for some, (first, *others) in runs.items():
        found += [scoped(first, some, noun), *others]
    return found


def scoped(sentence: str, names: Sequence[str], noun: str) -> str:
    scope = f"In the {noun}{'s' * (len(names) > 1)} {all_of(names)}"
    if _COMMON_WORD.match(sentence) or sentence[0].isdigit():
        return f"{scope}, {sentence[0].lower()}{sentence[1:]}"
    return f"{scope}: {sentence}"
