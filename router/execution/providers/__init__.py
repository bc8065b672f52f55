"""Model providers: choosing one, probing it, and handling its outages."""
