"""Function classes, one to a module: membership, random members, probes and bounds."""
