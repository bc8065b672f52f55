"""Two small files that every run is told, and a history that answers questions."""
