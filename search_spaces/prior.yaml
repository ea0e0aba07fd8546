# Few labelled rows and a list of keywords: route a shop's support messages to five teams.
#
#   raydib search prior --out runs/prior
#   raydib evaluate runs/prior
#   raydib export runs/prior --out router
#
# The messages, their labels and the keywords were written by a language model for this example.
data:
  path: support/messages.csv
  label: team
  text: [message]
  folds: 5
  test: 0.2

prior:
  keywords: support/keywords.yaml

methods:
  logitboost:
    rounds: 200
    leaves: [2, 16]
    learning_rate: [0.1, 0.3]
    prior_weight: auto   # each ensemble is scored alone, and mixed at a fitted weight

search:
  sampler: grid
