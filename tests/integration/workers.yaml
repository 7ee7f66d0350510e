# Three workers that take about equally long, by the first letter of each module's name. stestr has
# no timings in a fresh clone, and would leave one worker to run alone for minutes.
- worker: ['^tests\.integration\.test_[a-ci-l]']
- worker: ['^tests\.integration\.test_[d-h]']
- worker: ['^(?!tests\.integration\.test_[a-l])']
