label: Grid GAM
group: GAM
order: 20
estimator: gambench.estimators.grid_gam.GridGAM
note: The grid GAM is gambench's own, and no part of the replication.
gpu: if_asked
monotone: true
settings: {interactions: 0}
