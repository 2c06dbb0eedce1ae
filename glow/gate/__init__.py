"""Whether a draft goes live: paired trials and the rules that read them."""
