-- Messages that the user has deleted. One stays open while a task still needs its text.
CREATE TABLE deletions (id INTEGER PRIMARY KEY, open INTEGER NOT NULL);
CREATE INDEX deletions_open ON deletions (id) WHERE open;
CREATE INDEX inbox_by_message ON inbox (message_id);

-- What became of a message that answered a question.
CREATE TABLE typed_answers (
    id INTEGER PRIMARY KEY,
    event INTEGER NOT NULL,
    question INTEGER NOT NULL,
    text TEXT NOT NULL,
    files JSON TEXT NOT NULL
);

-- Events that have lost text, in order, for whatever keeps copies of them.
CREATE TABLE erasures (id INTEGER PRIMARY KEY AUTOINCREMENT, event INTEGER NOT NULL);

DROP TRIGGER events_are_history;
CREATE TRIGGER events_are_history BEFORE UPDATE ON events
WHEN NOT instr(new.text, '[deleted]')
    OR (new.id, new.at, new.kind, new.project, new.lane, new.task, new.data)
    IS NOT (old.id, old.at, old.kind, old.project, old.lane, old.task, old.data)
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;

CREATE TRIGGER erasures_are_noted AFTER UPDATE ON events
BEGIN INSERT INTO erasures (event) VALUES (new.id); END;

-- A contentless index cannot forget one row, so it is emptied, and filled again from the events.
CREATE TRIGGER erasures_leave_the_index AFTER INSERT ON erasures
WHEN new.event <= (SELECT value FROM marks WHERE id = 'memory:index')
BEGIN
    INSERT INTO records (records) VALUES ('delete-all');
    DELETE FROM marks WHERE id = 'memory:index';
END;

-- Until now, secrets were indexed too.
INSERT INTO records (records) VALUES ('delete-all');
DELETE FROM marks WHERE id = 'memory:index';
