"""From an experiment file to a validated experiment, and from that to a plan."""
