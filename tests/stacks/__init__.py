"""The client stacks that users have; docs/stacks.md is the manual."""
