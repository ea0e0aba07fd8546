# Mosca and Magoulas (2016), Table 4: Network-in-Network on MNIST. The text gives no M; 10 comes
# nearest to its ratio of training times.
data:
  name: mnist
  validation: 10000

methods:
  single: {recipe: paper, network: paper-nin, first_epochs: 100}
  adaboost: {recipe: paper, network: paper-nin, first_epochs: 100, rounds: 10}
  dib:
    recipe: paper
    network: paper-nin
    rounds: 10
    first_epochs: 100
    later_epochs: 10
    insert_at: 4  # above the first dropout
    layer_width: 64
    layer_kernel: 5

search:
  sampler: grid
  prune: false
