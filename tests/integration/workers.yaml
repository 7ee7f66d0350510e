# Three workers that take about equally long, by the first letter of each module's name. stestr has
# no timings in a fresh clone, and would leave one worker to run alone for minutes.
# The modules of --execute are slow, so each worker takes some.
- worker: ['^tests\.integration\.test_([a-ci-l]|execute(_changes)?\.)']
- worker: ['^tests\.integration\.test_(?!execute(_changes|_faults)?\.)[d-h]']
- worker: ['^(?!tests\.integration\.test_[a-l])', '^tests\.integration\.test_execute_faults\.']
