"""The settings in force: the config file's, with the overrides that are stored in the database."""
