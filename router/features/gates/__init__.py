"""Four gates and a breaker, for any kind of change: snapshot, load, smoke and observe."""
