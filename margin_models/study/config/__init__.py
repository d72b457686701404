"""From a problem file to a plan."""
