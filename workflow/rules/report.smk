rule report:
    input:
        rules.plan.output,
        [
            record.cell_folder(ROOT, cell.dataset, cell.model, cell.fold) / record.RECORD
            for cell in PLAN.cells()
        ],
        [trials.trial_folder(ROOT, t.dataset, t.fold) / trials.TRIAL for t in PLAN.trials()],
    output:
        ROOT / "scores.csv",
        ROOT / "report.html",
    log:
        ROOT / "logs/report.log",
    threads: 4
    resources:
        mem_mb=2000,
    message:
        "Drawing the tables and figures"
    shell:
        "{JOB} report --threads={threads} 2>&1 | tee {log:q} >&2"
