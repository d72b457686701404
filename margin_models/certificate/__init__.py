"""What an answer is worth, decided from the data alone. Nothing here imports a solver."""
