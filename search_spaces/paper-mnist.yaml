# Mosca and Magoulas (2016), Tables 1 to 3, MNIST. N and M are those of the authors' code.
data:
  name: mnist
  validation: 10000

methods:
  single: {recipe: paper, network: paper-mnist, first_epochs: 20}
  adaboost: {recipe: paper, network: paper-mnist, first_epochs: 20, rounds: 10}
  dib:
    recipe: paper
    network: paper-mnist
    rounds: 10
    first_epochs: 20
    later_epochs: 10
    insert_at: 4  # above the second pooling
    layer_width: 64
    layer_kernel: 3

search:
  sampler: grid
  prune: false
