"""The router watches itself through the event table. A script observes, and the user decides."""
