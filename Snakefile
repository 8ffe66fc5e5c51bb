"""Download and prepare each data set, run each experiment's jobs, then report.

See docs/replicate.md.
"""

include: "workflow/rules/launch.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/experiment.smk"
include: "workflow/rules/report.smk"


rule all:
    default_target: True
    input:
        rules.report.output,
        # A report is drawn even where jobs failed, and must not make them look done.
        lambda wildcards: LAUNCH.records(),
    message:
        "Everything is up to date"
