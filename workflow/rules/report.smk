from gambench.core.files import require_writable
from gambench.benchmark.stale import stale_outputs


@cache
def force_stale_outputs():
    """Snakemake goes by whether a file exists, and by notes that stay in one working folder."""
    from gambench.report.write import is_drawn

    stale, results = stale_outputs(agenda()), record.collect(ROOT, agenda().run)
    if not is_drawn(results):
        stale.append(ROOT / "report.html")
    has_work = stale or any(failure.is_fault for failure in results.failures)
    if has_work and RESULTS.exists() and not workflow.dryrun:
        with launch.plain_errors():
            require_writable(RESULTS)
    workflow.dag.forcefiles.update(map(str, stale))


def targets(wildcards):
    force_stale_outputs()
    return agenda().targets()


rule report:
    input:
        rules.plan.output,
        targets,
        [launch.plainly_named(file) for file in launch.published_files(PLAN)],
    output:
        ROOT / "scores.csv",
        ROOT / "report.html",
    log:
        ROOT / "logs/report.log",
    localrule: True
    retries: 0
    threads: 4
    resources:
        mem_mb=2000,
    message:
        "Drawing the tables and figures"
    shell:
        "{JOB} report --threads={threads} 2>&1 | tee {log:q} >&2"
