"""From runs to priors: cards, families and writers."""
