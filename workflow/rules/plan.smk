import shlex

from gambench.benchmark import launch, record
from gambench.benchmark.plan import make_plan

with launch.plain_errors():
    PLAN = make_plan(config)

ROOT = PLAN.root
JOB = shlex.join(launch.job_command(PLAN))
held_locks = []


wildcard_constraints:
    dataset=r"[\w-]+",
    model=r"[\w-]+",
    fold=r"\d+",


onstart:
    with launch.plain_errors():
        held_locks.append(launch.lock(ROOT))
    launch.check(PLAN, on_this_machine=workflow.local_exec)


onerror:
    launch.report_what_finished(PLAN, workflow.resource_settings.cores or 1)


rule plan:
    output:
        ROOT / record.RUN,
    params:
        run=lambda wildcards: record.to_json(PLAN.run()),
    localrule: True
    priority: 2
    message:
        "Listing the cells"
    shell:
        "{JOB} plan --spec={params.run:q}"
