"""What a solve returns, as plain data, and its saved form."""
