"""An agent's side of `glow serve`."""
