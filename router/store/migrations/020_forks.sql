-- The iteration that a lane was forked from.
ALTER TABLE lanes ADD COLUMN forked_from JSON TEXT;
