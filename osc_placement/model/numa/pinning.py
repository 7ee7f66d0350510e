"""Which dedicated CPUs of a host cell a server is pinned to, under each thread policy."""

from osc_placement.model.numa.cpu_sets import Cpus
from osc_placement.model.numa.layouts import Cores, NumaCell
from osc_placement.model.numa.needs import ISOLATE, REQUIRE


def pins_on(cell: NumaCell, cpus: int, emulator_cpus: int, policy: str | None) -> Cpus | None:
    """None if the cell's free threads do not suit the policy."""
    if policy == ISOLATE:
        return _on_cores_of_their_own(cell, cpus, emulator_cpus)
    pins = _on_like_cores(cell.free_cores, cpus, least_threads=2 if policy == REQUIRE else 1)
    free = [cpu for core in cell.free_cores for cpu in sorted(core)]
    if pins is None and policy == REQUIRE:
        return None
    if pins is None:
        pins = frozenset(free[:cpus])
    pins = pins.union([cpu for cpu in free if cpu not in pins][:emulator_cpus])
    return pins if len(pins) == cpus + emulator_cpus else None


def with_siblings(cell: NumaCell, pins: Cpus) -> Cpus:
    """What an isolated server keeps from others: each thread of its cores."""
    return pins.union(*(core for core in cell.cores if core & pins))


def _on_like_cores(cores: Cores, cpus: int, least_threads: int) -> Cpus | None:
    """Equally many threads of each core, and as many as possible."""
    for threads in range(max(map(len, cores), default=0), least_threads - 1, -1):
        offered = [cpu for core in cores if len(core) >= threads for cpu in sorted(core)[:threads]]
        if len(offered) >= cpus:
            return frozenset(offered[:cpus])
    return None


def _on_cores_of_their_own(cell: NumaCell, cpus: int, emulator_cpus: int) -> Cpus | None:
    threads = cell.threads_per_core
    # A host with threads takes such a server only under the old option vcpu_pin_set.
    if threads > 1 and cell.dedicated_cpus != cell.shared_cpus:
        return None
    taken = [core for core in cell.free_cores if len(core) == threads][:cpus]
    taken += [core for core in cell.free_cores if core not in taken][:emulator_cpus]
    pins = frozenset(map(min, taken))
    # Nova gives the emulator any free thread, and fails later if a sibling of that is in use.
    is_clear = with_siblings(cell, pins) <= cell.free_cpus
    whole_cores = sum(len(core) == threads for core in taken)
    return pins if is_clear and whole_cores >= cpus and len(pins) == cpus + emulator_cpus else None
