"""A study's data sets and models, as a reader counts them. Seeds are repeats, and no data sets."""

from dataclasses import dataclass, field

from ..study.record import StudyRecord
from ..study.rows import grouped


@dataclass(frozen=True)
class Case:
    """One data set at one sample size and level of noise."""

    source: str
    condition: str
    variants: tuple[str, ...] = field(compare=False)  # the name of its data with each seed
    distinct: tuple[str, ...] = field(compare=False)  # without those whose seed changes nothing

    @property
    def title(self) -> str:
        return f"{self.source} ({self.condition})" if self.condition else self.source

    @property
    def seeds(self) -> int:
        return len(self.distinct)


def cases_of(study: StudyRecord) -> list[Case]:
    """A condition leaves out what all have in common."""
    alike = grouped(study.about["data"], lambda data: (data["source"], data["condition"]))
    common = set.intersection(*(set(condition.split(", ")) for _, condition in alike))
    cases = []
    for (source, condition), seeds in alike.items():
        telling = ", ".join(part for part in condition.split(", ") if part not in common)
        copies = grouped(seeds, lambda data: data["sha256"]).values()
        distinct = tuple(first["name"] for first, *_ in copies)
        cases.append(Case(source, telling, tuple(data["name"] for data in seeds), distinct))
    return cases


def cases_by_variant(study: StudyRecord) -> dict[str, Case]:
    return {variant: case for case in cases_of(study) for variant in case.variants}


def short_titles(cases: list[Case]) -> dict[Case, str]:
    """Without the data set's name, if all have the same."""
    has_one_source = len(cases) > 1 and len({case.source for case in cases}) == 1
    return {case: case.condition if has_one_source else case.title for case in cases}


def models_of(study: StudyRecord) -> list[str]:
    return list(dict.fromkeys(row.model for row in study.rows))


def is_given_in_C(study: StudyRecord) -> bool:
    return study.about["axis"] == "C"


def select_metric(study: StudyRecord) -> str:
    """The metric by which settings were chosen, in a study that has `select`."""
    select = study.about["select"]
    assert select is not None
    return select["metric"]
