"""Files, schemas, limits and worker processes. Nothing here knows of classifiers."""
