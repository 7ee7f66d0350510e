# Three workers that take about equally long, by the first letters of each module's name. stestr has
# no timings in a fresh clone, and would leave one worker to run alone for minutes.
# The modules of --execute are slow, so two workers share them.
- worker: ['^tests\.integration\.test_([a-ci-mo-p]|rebalance|execute(_changes)?\.)']
- worker: ['^tests\.integration\.test_(?!execute(_changes)?\.)[d-hn]']
- worker: ['^(?!tests\.integration\.test_([a-p]|rebalance))']
