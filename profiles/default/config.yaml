# Snakemake reads this from beside the Snakefile.
cores: all
keep-going: true
rerun-incomplete: true
# The workflow takes a lock of its own, which a killed run does not leave behind.
nolock: true
# The default scheduler starts a solver process whenever a job ends.
scheduler: greedy
quiet: [host, reason]
