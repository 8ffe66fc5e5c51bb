label: Federated experiment
datasets: [framingham, heart, pima]
models: [federated_nam]
federation:
  sites: [3, 10]
  # Each data set is cut evenly, by label, and by this column.
  columns: {framingham: age, heart: age, pima: age}
  published:
    framingham: {linear: 0.72, fedavg: 0.82, mlp: 0.885}
  published_note: >-
    Published: Balija's talk "Interpretable Federated Learning via Neural Additive Models". Nothing
    here was tuned toward it. Oversampling the cases before the split leaks test rows into training
    and raises flexible models far above logistic regression, as in the talk. That suggests a cause
    of the gap; it does not prove one.
