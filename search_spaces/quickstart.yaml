# Both methods on scikit-learn's 8x8 digits: no download, and under a minute on a laptop.
data:
  name: digits
  validation: 0.2
  test: 0.15

methods:
  dib:
    rounds: 4
    first_epochs: [4, 8, 16]           # N
    later_epochs: {low: 1, high: 3}    # M
    insert_at: any
    layer_width: [16, 32]
    layer_kernel: [1, 3]
  logitboost:
    rounds: 100
    leaves: [4, 8, 16]
    learning_rate: {low: 0.1, high: 0.6, log: true}

search:
  trials: 16
