# Mosca and Magoulas (2016), Tables 1 to 3, CIFAR-100. N and M are those of the authors' code.
data:
  name: cifar100
  validation: 10000

methods:
  single: {recipe: paper, network: paper-cifar, first_epochs: 20}
  adaboost: {recipe: paper, network: paper-cifar, first_epochs: 20, rounds: 10}
  dib:
    recipe: paper
    network: paper-cifar
    rounds: 10
    first_epochs: 20
    later_epochs: 10
    insert_at: 6  # above the second pooling
    layer_width: 128
    layer_kernel: 3

search:
  sampler: grid
  prune: false
