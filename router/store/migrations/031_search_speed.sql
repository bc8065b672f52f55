-- The words of the search index, in order. It stores nothing of its own.
CREATE VIRTUAL TABLE record_words USING fts5vocab(records, instance);

CREATE INDEX lanes_by_display_state ON lanes (iif(merged, 'merged', state)) WHERE name != '';
