"""The inside of a host: NUMA cells, pinned CPUs, pages and PCI devices, by Nova's rules.

1. ``layouts``: what a host has. ``needs``: what a server asks for, and what it holds.
2. ``cell_fit``: whether one host cell takes one of a server's cells. ``pinning`` picks its CPUs.
3. ``pci``: which devices a server gets.
4. ``fitting``: which cells Nova picks. ``usage``: the layout once a server has come or gone.
5. ``room`` and ``counting``: the same rules as amounts, and how many servers a host takes.
"""
