"""The one model of a cloud, as plain values. Nothing here reads or writes."""
