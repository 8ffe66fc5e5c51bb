def if_outdated(file):
    """An absent file spoils no result, and is made again when a job needs it."""
    return lambda w: LAUNCH.redo_if(
        lambda schedule: file(ROOT, w.dataset).exists() and not schedule.has_current_table(w.dataset)
    )


rule download:
    input:
        if_outdated(prepared.sources),
    output:
        prepared.sources(ROOT, "{dataset}"),
    log:
        ROOT / "logs/{dataset}/download.log",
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
        "{LAUNCH.command} download --dataset={wildcards.dataset} 2>&1 | tee {log:q} >&2"


rule prepare:
    input:
        rules.download.output,
        if_outdated(prepared.table),
    output:
        outputs(prepared.table(ROOT, "{dataset}")),
    log:
        ROOT / "logs/{dataset}/prepare.log",
    resources:
        **asking_for(lambda w, attempt: LAUNCH.resources_to_prepare(w.dataset, attempt)),
    priority: 1
    message:
        "Preparing {wildcards.dataset}"
    shell:
        "{LAUNCH.command} prepare --dataset={wildcards.dataset} --attempt={resources.attempt} "
        "> {log:q} 2>&1 || {LAUNCH.command} died --dataset={wildcards.dataset} --status=$?"
