import json
from dataclasses import asdict

CELL = record.cell_folder(ROOT, "{dataset}", "{model}", "{fold}")


def cell(wildcards):
    return json.dumps(asdict(PLAN.cell(wildcards.dataset, wildcards.model, int(wildcards.fold))))


rule train:
    input:
        rules.prepare.output,
    output:
        CELL / record.RECORD,
        CELL / record.PREDICTIONS,
    log:
        ROOT / "logs/{dataset}/{model}/fold{fold}.log",
    params:
        cell=cell,
    threads: lambda wildcards: PLAN.threads(wildcards.model)
    resources:
        mem_mb=lambda wildcards: PLAN.mem_mb(wildcards.model),
    message:
        "Training {wildcards.model} on {wildcards.dataset}, fold {wildcards.fold}"
    shell:
        "cell={params.cell:q}; "
        '{JOB} train --spec="$cell" --input={input:q} --threads={threads} > {log:q} 2>&1 '
        '|| {JOB} died --spec="$cell" --status=$?'
