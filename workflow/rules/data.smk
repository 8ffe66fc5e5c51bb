from gambench.benchmark import prepared

SOURCES = prepared.sources(ROOT, "{dataset}")
TABLE = prepared.table(ROOT, "{dataset}")


# These jobs look their card up by name and are tracked by its fingerprint, so that a new label or
# mirror retrains nothing.
def fingerprint(wildcards):
    return PLAN.datasets[wildcards.dataset].fingerprint()


rule download:
    output:
        SOURCES,
    log:
        ROOT / "logs/{dataset}/download.log",
    params:
        fingerprint=fingerprint,
    # Compute nodes are often offline.
    localrule: True
    # The job itself repeats a request that may yet succeed.
    retries: 0
    resources:
        mem_mb=500,
    priority: 1
    message:
        "Finding {wildcards.dataset}"
    shell:
        "{JOB} download --dataset={wildcards.dataset} 2>&1 | tee {log:q} >&2"


rule prepare:
    input:
        SOURCES,
    output:
        outputs(TABLE),
    log:
        ROOT / "logs/{dataset}/prepare.log",
    params:
        fingerprint=fingerprint,
    resources:
        **asking_for(
            lambda wildcards: agenda().need_to_prepare(wildcards.dataset),
            hopeless(record.dataset_failure(ROOT, "{dataset}").parent),
        ),
    priority: 1
    message:
        "Preparing {wildcards.dataset}"
    shell:
        "{JOB} prepare --dataset={wildcards.dataset} --fingerprint={params.fingerprint} "
        "--attempt={resources.attempt} > {log:q} 2>&1 "
        "|| {JOB} died --dataset={wildcards.dataset} --status=$?"
