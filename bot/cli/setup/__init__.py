"""The guided set-up behind `hermes-router init`."""
