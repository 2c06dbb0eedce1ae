"""Running agents and verifiers, within a budget."""
