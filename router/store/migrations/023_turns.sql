CREATE TABLE turns (
    id INTEGER PRIMARY KEY,  -- the task's
    lane INTEGER NOT NULL REFERENCES lanes,
    parent INTEGER NOT NULL,
    prompt TEXT NOT NULL,
    base TEXT NOT NULL,
    was_merged INTEGER NOT NULL,
    earlier JSON NOT NULL,
    later JSON,
    joined JSON NOT NULL,
    "before" JSON,
    "after" JSON,
    failure TEXT NOT NULL,
    state TEXT NOT NULL,
    is_half_restored INTEGER NOT NULL
);
CREATE INDEX turns_of_lane ON turns (lane);
CREATE INDEX turns_being_restored ON turns (id) WHERE state IN ('undoing', 'redoing');
