label: Grid GA2M
group: GA2M
order: 120
estimator: gambench.estimators.grid_gam.GridGAM
note: The grid GAM is gambench's own, and no part of the replication.
gpu: if_asked
monotone: true
settings: {interactions: auto}
