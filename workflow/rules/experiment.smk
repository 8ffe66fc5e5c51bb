rule experiment:
    input:
        rules.prepare.output,
        lambda w: LAUNCH.records(needed_by=LAUNCH.job(w)),
        lambda w: LAUNCH.redo_if(lambda schedule: LAUNCH.job(w).place in schedule.pending),
    output:
        outputs(record.job_folder(ROOT, "{dataset}", "{name}", "{fold}") / record.RECORD),
    log:
        record.job_log(ROOT, "{dataset}", "{name}", "{fold}"),
    params:
        job=lambda w: LAUNCH.job(w).to_json(),
        gpu=lambda w: int(LAUNCH.schedule.uses_gpu(LAUNCH.job(w))),
        message=lambda w: str(LAUNCH.job(w)),
    threads: lambda w: LAUNCH.plan.card(w.dataset, LAUNCH.job(w).model).threads
    resources:
        **asking_for(lambda w, attempt: LAUNCH.resources(LAUNCH.job(w), attempt)),
    message:
        "{params.message}"
    shell:
        'job={params.job:q}; {LAUNCH.command} run --job="$job" --threads={threads} '
        "--gpu={params.gpu} --attempt={resources.attempt} > {log:q} 2>&1 "
        '|| {LAUNCH.command} died --job="$job" --status=$?'


# The same rule for optional jobs, such as a search's trials, whatever --retries says.
use rule experiment as trial with:
    wildcard_constraints:
        name="|".join({job.name for job in LAUNCH.jobs.values() if job.optional}) or "(?!)",
    retries: retries.OPTIONAL_RETRIES


ruleorder: trial > experiment
