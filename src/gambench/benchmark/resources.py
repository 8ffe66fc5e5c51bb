"""What a job asks for: what its card states, or else what the same model took before."""

import math
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gambench.benchmark import prepared
from gambench.benchmark.job import Job
from gambench.benchmark.plan import Plan
from gambench.benchmark.record import Record, read_results
from gambench.core.cards import HOME, ModelCard
from gambench.errors import InputError

# Python with NumPy and pandas; and on a node, the two Snakemake processes beside the job.
_PYTHON_MB, _SNAKEMAKE_MB = 300, 400
# For a model that has no record yet.
_FIRST_MB, _FIRST_MINUTES, _VALUES_A_MINUTE = 1600, 120, 300_000
# Records differ from fold to fold and from machine to machine.
_MEMORY_MARGIN, _TIME_MARGIN, _START_MINUTES = 1.25, 2, 10
# Baselines hold a dense column for each category, twice.
_BYTES_PER_INDICATOR = 16


@dataclass(frozen=True)
class Need:
    """What a job's first attempt asks for."""

    mem_mb: int
    minutes: int
    gpu: bool = False


# Enough to start Python and write a file.
LITTLE = Need(1000, 10)


@dataclass(frozen=True)
class Estimates:
    """The needs of a plan's jobs. A table's size is its number of values: rows times features."""

    plan: Plan

    def least_mb(self, job: Job) -> float:
        """Below this a job is refused. Only cards count, as they are the same in every run."""
        card = self.plan.card(job.dataset, job.model)
        is_sized = self.plan.datasets[job.dataset].size is not None
        return card.mem_mb or is_sized * (_PYTHON_MB + self._table_mb(card, job.dataset))

    def need(self, job: Job, gpu: bool) -> Need:
        card, values = self.plan.card(job.dataset, job.model), self._values(job.dataset)
        table_mb = self._table_mb(card, job.dataset)
        if earlier := self._nearest_records(job, values):
            measured = earlier[0].dataset
            more_mb = max(table_mb - self._table_mb(card, measured), 0)
            mem_mb = _MEMORY_MARGIN * (max(record.peak_mb for record in earlier) + more_mb)
            # A cell's record has the time of its scored fit alone.
            fits = 2 if job.validation == "second_fit" else 1
            growth = max(values / self._values(measured), 1)
            seconds = fits * growth * max(record.fit_seconds for record in earlier)
            minutes = _START_MINUTES + _TIME_MARGIN * seconds / 60
        else:
            mem_mb = _FIRST_MB + table_mb
            minutes = _FIRST_MINUTES + job.fits * values / _VALUES_A_MINUTE
        if (size := self.plan.datasets[job.dataset].size) and size.inputs:
            mem_mb += _BYTES_PER_INDICATOR * size.rows * (size.inputs - size.features) / 1e6
        return Need(
            card.mem_mb or math.ceil(mem_mb + _SNAKEMAKE_MB),
            math.ceil(job.fits * card.minutes if card.minutes else minutes),
            gpu,
        )

    def need_to_prepare(self, dataset: str) -> Need:
        """The built-in files are small or read in blocks. Others may be read whole."""
        sources, mb = prepared.sources(self.plan.root, dataset), 0
        if self.plan.is_own(dataset) and sources.exists():
            paths = map(Path, sources.read_text().splitlines())
            mb = sum(path.stat().st_size for path in paths if path.is_file()) // 10**6
        minutes = _START_MINUTES + self._values(dataset) // 10**7 + mb // 50
        return Need(_FIRST_MB + _SNAKEMAKE_MB + 10 * mb, minutes)

    def _shape(self, dataset: str) -> tuple[int, int]:
        """Zeros if unknown. Snakemake asks for a job's resources again once its table is made."""
        card = self.plan.cards.datasets.get(dataset)
        size = (card and card.size) or prepared.read_size(self.plan.root, dataset)
        return (size.rows, size.features) if size else (0, 0)

    def _values(self, dataset: str) -> int:
        return math.prod(self._shape(dataset))

    def _table_mb(self, card: ModelCard, dataset: str) -> float:
        """The memory that the card says a table of this size takes."""
        rows, features = self._shape(dataset)
        return rows * (card.bytes_per_row + card.bytes_per_value * features) / 1e6

    def _nearest_records(self, job: Job, values: int) -> list[Record]:
        """Those with the job's name and settings, from the table that is nearest in size."""
        settings = {name: value for name, value in job.settings.items() if name != "device"}
        by_dataset = defaultdict(list)
        for record in self._earlier[job.name]:
            if settings.items() <= record.settings.items():
                by_dataset[record.dataset].append(record)
        sizes = {name: size for name in by_dataset if values and (size := self._values(name))}
        nearest = min(sizes, key=lambda name: abs(math.log(sizes[name] / values)), default="")
        return by_dataset[nearest]

    @cached_property
    def _earlier(self) -> dict[str, list[Record]]:
        """By name. Another preset's records may differ in settings that this one leaves unsaid."""
        config, records = self.plan.config, defaultdict(list)
        committed = HOME / "results" / "reference" / config.preset
        for folder in filter(None, (self.plan.root, config.reference, committed)):
            with suppress(InputError):
                results = read_results(folder)
                for record in (*results.records, *results.study_records):
                    if results.run.preset == config.preset and record.peak_mb:
                        records[record.model].append(record)
        return records
