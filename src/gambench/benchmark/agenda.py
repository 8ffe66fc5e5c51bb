"""A plan on a given machine: which jobs run there, and what each needs."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from gambench.benchmark import costs, prepared, record, search, trials
from gambench.benchmark.cell import Cell
from gambench.benchmark.machine import Machine, Need, is_installed
from gambench.benchmark.plan import Plan
from gambench.benchmark.run import Failure, Run
from gambench.benchmark.studies.outcomes import OUTCOME
from gambench.core.cards import Size

# Enough to start Python and write a file.
LITTLE = Need(0, 1000, 10)
# On a node, two Snakemake processes run beside the job.
_WRAPPERS_MB = 400
_UNKNOWN_MB = 2000
# A guess: no GPU has been timed.
_GPU_SPEED_UP = 5
_NO_XGBOOST = (
    "XGBoost is not installed. Run 'pip install xgboost-cpu', or for a GPU or macOS "
    "'pip install --no-deps xgboost'."
)


@dataclass(frozen=True)
class Agenda:
    plan: Plan
    machine: Machine

    @cached_property
    def run(self) -> Run:
        """The plan's run, with the cells that cannot run here among those it skips."""
        return self.plan.run([why for cell in self.plan.cells() if (why := self._refusal(cell))])

    @cached_property
    def _skipped(self) -> set[tuple[str, str]]:
        return {(cell.dataset, cell.model) for cell in self.run.skipped}

    def runs(self, dataset: str, model: str, fold: int) -> bool:
        return self.run.needs(dataset, model, fold) and (dataset, model) not in self._skipped

    def cells(self) -> list[Cell]:
        return [
            cell for cell in self.plan.cells() if self.runs(cell.dataset, cell.model, cell.fold)
        ]

    def targets(self) -> list[Path]:
        """The last file of each job that the report waits for."""
        plan, root = self.plan, self.plan.root
        studies = plan.studies.values()
        return [
            *(self._record(cell.dataset, cell.model, cell.fold) for cell in self.cells()),
            *(trials.trial_folder(root, t.dataset, t.fold) / trials.TRIAL for t in plan.trials()),
            *(
                job.folder(root) / OUTCOME
                for job in studies
                if job.cell.dataset not in plan.absent
                and (job.cell.dataset, job.cell.model) not in self._skipped
            ),
        ]

    def member_records(self, dataset: str, fold: int) -> list[Path]:
        members = self.plan.members(dataset)
        return [self._record(dataset, m, fold) for m in members if self.runs(dataset, m, fold)]

    def search_trials(self, dataset: str, model: str, fold: int) -> dict[Path, Cell]:
        """The trials of a searched cell that fit in memory, by their files."""
        return {
            search.trial_file(self.plan.root, dataset, model, fold, number): trial
            for number, trial in enumerate(self.plan.candidates(dataset, model, fold))
            if not self._too_large(trial)
        }

    def _record(self, dataset: str, model: str, fold: int) -> Path:
        return record.cell_folder(self.plan.root, dataset, model, fold) / record.RECORD

    def need(self, cell: Cell, work: float = 1.0) -> Need:
        """For a job that takes `work` times as long as `cell`. What its card states comes first."""
        card, size = self.plan.card(cell.dataset, cell.model), self._size(cell.dataset)
        cost = costs.estimate(cell, size.rows, size.features, size.inputs or 0)
        works = costs.library(cell) in self.machine.found.libraries
        gpu = card.gpu and works and costs.can_use_gpu(cell)
        seconds = cost.seconds / (_GPU_SPEED_UP if gpu else math.sqrt(card.threads))
        mem_mb = max(1.25 * cost.mb + _WRAPPERS_MB, 0 if cost.known else _UNKNOWN_MB)
        # Only a size on the card is known up front, and so only that can refuse a cell.
        least_mb = cost.mb if self.plan.datasets[cell.dataset].size else 0
        return Need(
            least_mb=card.mem_mb or math.ceil(least_mb),
            mem_mb=card.mem_mb or 100 * math.ceil(mem_mb / 100),
            minutes=math.ceil(work * (card.minutes or 10 + 2 * seconds / 60)),
            gpu=gpu,
        )

    def need_of_winner(self, dataset: str, model: str, fold: int) -> Need:
        """Any trial may win."""
        needs = [self.need(trial) for trial in self.search_trials(dataset, model, fold).values()]
        mem_mb = max((need.mem_mb for need in needs), default=LITTLE.mem_mb)
        minutes = max((need.minutes for need in needs), default=LITTLE.minutes)
        return Need(0, mem_mb, 2 * minutes, any(need.gpu for need in needs))

    def need_to_prepare(self, dataset: str) -> Need:
        """The built-in files are small or read in blocks. Others may be read whole."""
        sources = prepared.sources(self.plan.root, dataset)
        size = self.plan.datasets[dataset].size
        if size and dataset not in self.plan.own:
            return Need(0, 1500 + _WRAPPERS_MB, 10 + size.rows * size.features // 10**7)
        paths = map(Path, sources.read_text().splitlines()) if sources.exists() else ()
        mb = sum(path.stat().st_size for path in paths if path.is_file()) // 10**6
        return Need(0, 1000 + _WRAPPERS_MB + 10 * mb, 10 + mb // 50)

    def _size(self, dataset: str) -> Size:
        # Snakemake asks for a job's resources again once its table has been prepared.
        found = prepared.read_note(self.plan.root, dataset) or prepared.Note(1, 1)
        size = self.plan.datasets[dataset].size or found
        return Size(rows=size.rows, features=size.features, inputs=size.inputs or found.inputs)

    def _refusal(self, cell: Cell) -> Failure | None:
        place = cell.dataset, cell.model, cell.fold, cell.key
        if cell.validation == "averages":
            members = (self.plan.cell(cell.dataset, m, 0) for m in self.plan.members(cell.dataset))
            refusals = list(map(self._refusal, members))
            if not (refusals[0] and all(refusals)):
                return None
            return Failure(*place, "No model that it averages can run here.", refusals[0].kind)
        if not is_installed(cell):
            return Failure(*place, _NO_XGBOOST, "uninstalled")
        reasons = [
            self._too_large(trial)
            for trial in self.plan.candidates(cell.dataset, cell.model, cell.fold) or [cell]
        ]
        return Failure(*place, reasons[0], "refused") if reasons[0] and all(reasons) else None

    def _too_large(self, cell: Cell) -> str | None:
        need = self.need(cell)
        limit = self.machine.queue(need).mem_mb
        if need.least_mb <= limit:
            return None
        return (
            f"It needs about {need.least_mb / 1000:,.1f} GB of memory, and a job can have "
            f"{limit / 1000:,.1f} GB."
        )

    def notices(self) -> list[str]:
        """What a user should know before the first job."""
        labels = {info.name: info.label for info in self.run.models}
        lines: dict[str, None] = {}
        for cell in record.collect(self.plan.root, self.run).failures:
            if cell.is_fault:
                continue
            where = f"{labels[cell.model]} on {self.plan.datasets[cell.dataset].label}"
            lines[
                f"{where} is refused. {cell.reason}" if cell.kind == "refused" else cell.reason
            ] = None
        if self.machine.advice and any(card.gpu for card in self.plan.models.values()):
            lines[self.machine.advice] = None
        borrowed = self.run.reference.notes if self.run.reference else ()
        return [*self.machine.found.notes, *lines, *borrowed]
