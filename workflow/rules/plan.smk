import shlex
from functools import cache

from gambench.benchmark import launch, publishing, record
from gambench.benchmark.agenda import Agenda
from gambench.benchmark.machine import Machine, survey
from gambench.benchmark.plan import make_plan

with launch.plain_errors():
    PLAN = make_plan(config)

RESULTS = PLAN.root
ROOT = launch.plainly_named(RESULTS)
PLAN = PLAN.writing_to(ROOT)
# On a cluster, Snakemake starts again inside each job and reads this file.
ON_NODE = not workflow.is_main_process
JOB = shlex.join(launch.job_command(PLAN) + ["--on-node"] * ON_NODE)
held_locks, pending = [], []


@cache
def agenda():
    """For use in functions only: Snakemake chooses its executor after reading the rules."""
    if ON_NODE:
        return Agenda(PLAN, Machine())
    # A dry run has an executor of its own, but a cluster's still needs a number of jobs.
    on_cluster = workflow.nodes is not None if workflow.dryrun else not workflow.local_exec
    limits, defaults = workflow.global_resources, workflow.resource_settings.default_resources
    with launch.plain_errors():
        found = Agenda(PLAN, survey(PLAN, on_cluster, limits, defaults))
        for notice in found.notices():
            logger.warning(notice)
    return found


def outputs(*paths):
    """A Snakemake on a node is told of none. It would delete those of another copy of its job."""
    return [] if ON_NODE else paths


wildcard_constraints:
    dataset=r"[\w-]+",
    model=r"[\w-]+",
    arm=r"[\w-]+",
    fold=r"\d+",
    trial=r"\d+",


onstart:
    with launch.plain_errors():
        held_locks.append(launch.lock(RESULTS))
        pending.extend(launch.check(agenda()))
    launch.hide_broken_gpus(agenda())
    publishing.begin_launch(ROOT)


def finish():
    for notice in launch.unused_gpus(agenda(), pending):
        logger.warning(notice)
    publishing.end_launch(ROOT)
    held_locks.pop().release()


onsuccess:
    finish()


onerror:
    # A run that was only stopped needs no report.
    if workflow.scheduler.failed:
        cores = workflow.cores if workflow.local_exec else 1
        launch.report_what_finished(agenda(), cores)
    finish()


rule plan:
    output:
        ROOT / record.RUN,
    params:
        run=lambda wildcards: record.to_json(agenda().run),
    localrule: True
    priority: 2
    message:
        "Listing the cells"
    shell:
        "printf %s {params.run:q} | {JOB} plan"
