-- An index that keeps its words can forget one record, where a contentless one had to be rebuilt.
DROP TRIGGER erasures_leave_the_index;
DROP TABLE records;
DELETE FROM marks WHERE id = 'memory:index';
CREATE VIRTUAL TABLE records USING fts5(project, words, prefix='1');

-- The words stay in the index's older segments until it has been compacted.
CREATE TRIGGER erasures_leave_the_index AFTER INSERT ON erasures
WHEN new.event <= (SELECT value FROM marks WHERE id = 'memory:index')
BEGIN
    DELETE FROM records WHERE rowid = new.event;
    DELETE FROM marks WHERE id = 'memory:uncompacted';
    INSERT INTO marks VALUES ('memory:uncompacted', 1);
END;
