"""From an instruction to the prior that fits it, or to none."""
