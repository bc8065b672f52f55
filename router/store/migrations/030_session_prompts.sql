CREATE TABLE session_prompts (
    id INTEGER PRIMARY KEY,  -- the lane's
    sections JSON NOT NULL,
    tools JSON NOT NULL,
    changes JSON NOT NULL
);
