# Snakemake reads this from beside the Snakefile.
cores: all
keep-going: true
# Every output appears whole or not at all, so one that a job left after Snakemake died is sound.
ignore-incomplete: true
# A record's key says whether it is current, also in a folder that Snakemake has no notes on.
rerun-triggers: [mtime]
# The workflow takes a lock of its own, which a killed run does not leave behind.
nolock: true
# The default scheduler starts a solver process whenever a job ends.
scheduler: greedy
# Snakemake's usual rate. Each job that ends leaves a timer that rings once in this span, and at
# the default of one second a few hundred of those fill a core.
max-jobs-per-timespan: 6000/1m
quiet: [host, reason]
