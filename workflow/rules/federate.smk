import json
from dataclasses import asdict

from gambench.benchmark import trials


def trial(wildcards):
    return json.dumps(asdict(PLAN.trial(wildcards.dataset, int(wildcards.fold))))


rule federate:
    input:
        rules.prepare.output,
    output:
        trials.trial_folder(ROOT, "{dataset}", "{fold}") / trials.TRIAL,
    log:
        ROOT / "logs/{dataset}/_federation/fold{fold}.log",
    params:
        trial=trial,
    resources:
        mem_mb=1000,
    message:
        "Federating {wildcards.dataset}, fold {wildcards.fold}"
    shell:
        "{JOB} federate --spec={params.trial:q} --input={input:q} 2>&1 | tee {log:q} >&2"
