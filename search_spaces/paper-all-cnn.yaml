# Mosca and Magoulas (2016), Table 5: the All-CNN on CIFAR-10. No layer is added, and no epoch is
# chosen. The paper trains on all 50,000 images; a search needs some to score its candidates.
data:
  name: cifar10
  validation: 1000

methods:
  single: {recipe: paper, network: paper-all-cnn, first_epochs: 40, keep_epoch: last}
  adaboost: {recipe: paper, network: paper-all-cnn, first_epochs: 40, keep_epoch: last, rounds: 10}
  dib:
    recipe: paper
    network: paper-all-cnn
    rounds: 10
    first_epochs: 40
    later_epochs: 20
    keep_epoch: last
    layer_type: none
    transfer: all

search:
  sampler: grid
  prune: false
