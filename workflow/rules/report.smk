def is_report_outdated(schedule):
    from gambench.report.write import is_drawn

    return not schedule.is_written() or not is_drawn(record.collect(ROOT, schedule.run))


rule report:
    input:
        lambda wildcards: LAUNCH.records(),
        lambda wildcards: LAUNCH.redo_if(is_report_outdated),
        # A run may have been stopped after it wrote this.
        list(ROOT.glob(record.RUN)),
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
        "{LAUNCH.report_command} --cores={threads} 2>&1 >/dev/null | tee {log:q} >&2"
