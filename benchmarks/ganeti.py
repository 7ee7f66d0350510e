"""A cloud in the text format of Ganeti's htools, which are baselines for plans of moves."""

from osc_placement.sandbox.demo import fixed_uuid

_GROUP = fixed_uuid("a2", 1)


def text_of(cloud, template):
    """Groups, nodes, instances, tags and policies. ``template`` is the instances' kind of disk."""
    nodes, servers = [], []
    for state in cloud.states.values():
        total, cpus = state.inventories["MEMORY_MB"].capacity, state.inventories["VCPU"].total
        free, role = total - state.usage["MEMORY_MB"], "N" if nodes else "M"
        nodes.append(
            f"{state.provider.name}|{total}|0|{free}|9999999|9999999|{cpus}|{role}|{_GROUP}|999"
        )
    for uuid, held in cloud.consumers.items():
        ((host, amounts),) = held.allocations.items()
        sizes = f"{amounts['MEMORY_MB']}|1024|{amounts['VCPU']}"
        servers.append(f"{uuid}|{sizes}|running|Y|{cloud.topology.name_of(host)}||{template}||1")
    sections = ([f"default|{_GROUP}|preferred||"], nodes, servers, [], [])
    return "\n".join("".join(f"{line}\n" for line in lines) for lines in sections)
