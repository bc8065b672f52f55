CREATE TABLE voice_notes (
    id INTEGER PRIMARY KEY,
    place INTEGER NOT NULL,
    state TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX voice_notes_by_state ON voice_notes (state, place);
