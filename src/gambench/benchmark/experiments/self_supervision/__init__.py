"""The self-supervision study: how well each method does on a small share of the labels."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, PositiveFloat, PositiveInt

from gambench.benchmark.experiment import Experiment
from gambench.benchmark.job import Job
from gambench.benchmark.plan import Plan
from gambench.benchmark.record import Record
from gambench.core.cards import Name, Parameters, look_up

if TYPE_CHECKING:
    from gambench.benchmark.study_results import StudyResults
    from gambench.benchmark.trainer import Trainer
    from gambench.render import Section

Shares = Annotated[tuple[Annotated[float, Field(gt=0, lt=1)], ...], Field(min_length=1)]


class SelfSupervision(Experiment):
    """`shares` names the data sets, and the shares of their labels that the learners get.

    `baselines` are cards that learn from the labelled rows alone. `settings` changes cards for this
    study only. `fine_tuning` changes `node_gam` again once it has been pre-trained.

    Each share is drawn by class, from the training and the validation rows, and contains the
    smaller ones. The pre-trained model also sees the inputs of the whole training fold. It is
    fine-tuned at each of `rates`, and only the best on the labelled validation rows is tested.
    """

    shares: dict[Name, Shares]
    rates: Annotated[tuple[PositiveFloat, ...], Field(min_length=1)]
    baselines: tuple[Name, ...] = ()
    settings: dict[Name, Parameters] = {}
    fine_tuning: Parameters = {}
    folds: PositiveInt | None = None

    def jobs(self, plan: Plan) -> Iterator[Job]:
        for name in self.settings:
            look_up(name, plan.cards.models, "model (in the studies)")
        for dataset, shares in self.shares.items():
            for method in ("pretrained", *self.baselines):
                model, fits = method, len(shares)
                design: dict[str, Any] = {"shares": sorted(set(shares))}
                if method == "pretrained":
                    model, fits = "node_gam", 1 + len(shares) * len(self.rates)
                    design |= {"rates": self.rates, "fine_tuning": self.fine_tuning}
                settings = self.settings.get(model)
                yield from self.fold_jobs(
                    plan, dataset, model, method=method, settings=settings, design=design, fits=fits
                )[: self.folds]

    @staticmethod
    def run(job: Job, trainer: "Trainer") -> Record:
        from gambench.benchmark.experiments.self_supervision import training

        learn = training.pretrain_and_fine_tune if "rates" in job.design else training.baseline
        return trainer.record(scores=learn(trainer, **job.design))

    @staticmethod
    def sections(study: "StudyResults") -> "list[Section]":
        from gambench.benchmark.experiments.self_supervision.report import section

        return [section(study)]
