"""The figures. Each is a function of the study."""
