"""Every public call and command beside its peers, on inputs of many kinds and sizes."""
