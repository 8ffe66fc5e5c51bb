# These jobs look their card up by name and are tracked by its fingerprint, so that a new label or
# mirror retrains nothing.
def fingerprint(wildcards):
    return PLAN.datasets[wildcards.dataset].fingerprint()


rule download:
    output:
        ROOT / "data/{dataset}.source",
    log:
        ROOT / "logs/{dataset}/download.log",
    params:
        fingerprint=fingerprint,
    # Compute nodes are often offline.
    localrule: True
    priority: 1
    message:
        "Finding {wildcards.dataset}"
    shell:
        "{JOB} download --dataset={wildcards.dataset} --output={output:q} 2>&1 | tee {log:q} >&2"


rule prepare:
    input:
        rules.download.output,
    output:
        ROOT / "data/{dataset}.arrow",
    log:
        ROOT / "logs/{dataset}/prepare.log",
    params:
        fingerprint=fingerprint,
    resources:
        mem_mb=1000,
    priority: 1
    message:
        "Preparing {wildcards.dataset}"
    shell:
        "{JOB} prepare --dataset={wildcards.dataset} --output={output:q} > {log:q} 2>&1"
