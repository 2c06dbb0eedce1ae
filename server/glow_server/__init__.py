"""The HTTP face of a GLoW workspace."""
