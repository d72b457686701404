"""From a problem file to rows: schema, plan, runner and selection; and the checks of the theory."""
