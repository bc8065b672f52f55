ALTER TABLE tasks ADD COLUMN origin TEXT NOT NULL DEFAULT 'message';
UPDATE tasks SET origin = iif(message = 0, 'router', 'schedule'), message = 0 WHERE message <= 0;
