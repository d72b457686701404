"""From a problem file to rows."""
