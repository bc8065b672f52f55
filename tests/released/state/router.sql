PRAGMA user_version = 7;
CREATE TABLE marks (id TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE bindings (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    path TEXT NOT NULL,
    chat INTEGER NOT NULL REFERENCES lanes
);
CREATE TABLE lanes (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    channel INTEGER NOT NULL,
    place INTEGER,
    workspace JSON TEXT NOT NULL,
    active_at REAL NOT NULL,
    name TEXT NOT NULL,
    title TEXT NOT NULL,
    state TEXT NOT NULL,
    merged INTEGER NOT NULL,
    session TEXT,
    session_began REAL NOT NULL,
    session_used REAL NOT NULL,
    untold_reset TEXT,
    handoff TEXT NOT NULL,
    provider TEXT NOT NULL,
    model TEXT NOT NULL,
    last_provider TEXT NOT NULL
);
CREATE UNIQUE INDEX lanes_by_name ON lanes (project, name) WHERE name != '';
CREATE INDEX lanes_by_activity ON lanes (active_at) WHERE state = 'active' AND name != '';
CREATE INDEX lanes_by_recency ON lanes (active_at) WHERE name != '';
CREATE INDEX lanes_by_project ON lanes (project, active_at);
CREATE INDEX lanes_in_work ON lanes (project, active_at)
WHERE state = 'active' AND name != '' AND NOT merged;
CREATE INDEX lanes_with_session ON lanes (session_began) WHERE session IS NOT NULL;
CREATE TABLE threads (
    id INTEGER PRIMARY KEY,
    lane INTEGER NOT NULL REFERENCES lanes,
    greeted INTEGER NOT NULL,
    gone INTEGER NOT NULL
);
CREATE INDEX threads_by_lane ON threads (lane);
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY,
    lane INTEGER NOT NULL REFERENCES lanes,
    place INTEGER NOT NULL,
    user INTEGER NOT NULL,
    message INTEGER NOT NULL,
    since REAL NOT NULL,
    state TEXT NOT NULL,
    steer INTEGER NOT NULL,
    sent INTEGER NOT NULL,
    began REAL,
    provider TEXT NOT NULL,
    wake_at REAL,
    told JSON TEXT NOT NULL,
    crashes INTEGER NOT NULL,
    stalls INTEGER NOT NULL,
    planning INTEGER,
    "grant" JSON TEXT,
    promoted INTEGER NOT NULL,
    tool TEXT NOT NULL,
    todos JSON TEXT NOT NULL,
    parts JSON TEXT NOT NULL,
    agents JSON TEXT NOT NULL,
    worked REAL NOT NULL,
    usage JSON TEXT NOT NULL,
    has_status INTEGER NOT NULL,
    reply JSON TEXT,
    request JSON TEXT NOT NULL
);
CREATE INDEX tasks_by_state ON tasks (state, lane);
CREATE INDEX tasks_by_message ON tasks (message);
CREATE INDEX tasks_by_lane ON tasks (lane);
CREATE INDEX tasks_with_agents ON tasks (id) WHERE agents != '[]';
CREATE INDEX tasks_with_status ON tasks (id) WHERE has_status;
CREATE TABLE questions (
    id INTEGER PRIMARY KEY,
    task INTEGER NOT NULL REFERENCES tasks,
    lane INTEGER NOT NULL REFERENCES lanes,
    clarifications JSON TEXT NOT NULL,
    approval JSON TEXT,
    answers JSON TEXT NOT NULL,
    verdict TEXT,
    open INTEGER NOT NULL
);
CREATE UNIQUE INDEX questions_open ON questions (lane) WHERE open;
CREATE TABLE allowances (project TEXT, rule TEXT, PRIMARY KEY (project, rule)) WITHOUT ROWID;
CREATE TABLE breakers (
    id TEXT PRIMARY KEY,
    fault JSON TEXT,
    blips INTEGER NOT NULL,
    failures INTEGER NOT NULL,
    retry_at REAL NOT NULL,
    good_at REAL
);
CREATE TABLE inbox (
    id INTEGER PRIMARY KEY,
    place INTEGER NOT NULL,
    channel INTEGER NOT NULL,
    message_id INTEGER NOT NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,
    confirmed INTEGER NOT NULL,
    acknowledged INTEGER NOT NULL,
    message JSON TEXT
);
CREATE UNIQUE INDEX inbox_once ON inbox (place, message_id) WHERE kind = 'new';
CREATE INDEX inbox_by_state ON inbox (state, place);
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- an id is part of a nonce, so it is never used again
    place INTEGER NOT NULL,
    created REAL NOT NULL,
    user INTEGER,
    card TEXT,
    parts_sent INTEGER NOT NULL,
    delivered INTEGER NOT NULL,
    message_id INTEGER,
    stale INTEGER NOT NULL,
    revised JSON TEXT,
    notice JSON TEXT NOT NULL
);
CREATE INDEX outbox_pending ON outbox (place) WHERE NOT delivered;
CREATE INDEX outbox_stale ON outbox (place) WHERE delivered AND stale;
CREATE INDEX outbox_by_card ON outbox (card);
CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    at REAL NOT NULL,
    kind TEXT NOT NULL,
    project TEXT NOT NULL,
    lane INTEGER,
    task INTEGER,
    data JSON TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX events_by_lane ON events (lane, kind);
CREATE INDEX events_by_kind ON events (kind, at);
CREATE TRIGGER events_are_history BEFORE UPDATE ON events
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TABLE changes (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    target TEXT NOT NULL,
    reason TEXT NOT NULL,
    lane INTEGER REFERENCES lanes,
    place INTEGER NOT NULL,
    user INTEGER NOT NULL,
    automatic INTEGER NOT NULL,
    stage TEXT NOT NULL,
    tries INTEGER NOT NULL,
    rollback TEXT NOT NULL,
    candidate TEXT NOT NULL,
    was_healthy INTEGER NOT NULL,
    wake_at REAL NOT NULL,
    checks JSON TEXT NOT NULL,
    samples JSON TEXT NOT NULL,
    cause JSON TEXT,
    setback JSON TEXT,
    data JSON TEXT NOT NULL
);
CREATE INDEX changes_by_stage ON changes (stage);
CREATE INDEX changes_by_lane ON changes (lane);
CREATE TABLE streaks (id TEXT PRIMARY KEY, failures INTEGER NOT NULL, until REAL NOT NULL);
CREATE TABLE deliveries (
    id INTEGER PRIMARY KEY REFERENCES lanes,
    wish TEXT NOT NULL,
    serial INTEGER NOT NULL,
    made INTEGER NOT NULL,
    last_task INTEGER NOT NULL,
    waited INTEGER NOT NULL,
    place INTEGER NOT NULL,
    user INTEGER NOT NULL,
    asked INTEGER NOT NULL,
    rounds INTEGER NOT NULL,
    scope JSON TEXT NOT NULL,
    waived JSON TEXT NOT NULL,
    obstacle JSON TEXT
);
CREATE INDEX deliveries_wished ON deliveries (id) WHERE wish != '';
CREATE TABLE reviews (
    id TEXT PRIMARY KEY,
    reviewer TEXT NOT NULL,
    sent_back INTEGER NOT NULL,
    verdict JSON TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE TABLE deliverables (
    lane INTEGER REFERENCES lanes,
    path TEXT,
    digest TEXT,
    PRIMARY KEY (lane, path, digest)
) WITHOUT ROWID;
CREATE TABLE drafts (
    id INTEGER PRIMARY KEY,
    source TEXT NOT NULL,
    folder TEXT NOT NULL,
    stem TEXT NOT NULL,
    conflict TEXT NOT NULL,
    corrections INTEGER NOT NULL,
    open INTEGER NOT NULL,
    file TEXT NOT NULL
);
CREATE INDEX drafts_open ON drafts (source) WHERE open;
CREATE TABLE hits (
    id INTEGER PRIMARY KEY,
    rule TEXT NOT NULL,
    task INTEGER NOT NULL REFERENCES tasks,
    calls INTEGER NOT NULL,
    judged TEXT NOT NULL
);
CREATE UNIQUE INDEX hits_by_rule ON hits (rule, task);
CREATE INDEX lanes_by_channel ON lanes (channel, active_at);
CREATE TABLE proposals (
    id INTEGER PRIMARY KEY,
    point TEXT NOT NULL,
    target TEXT NOT NULL,
    remedy TEXT NOT NULL,
    state TEXT NOT NULL,
    since REAL NOT NULL,
    baseline REAL,
    evidence JSON TEXT NOT NULL,
    change JSON TEXT NOT NULL
);
CREATE UNIQUE INDEX proposals_open ON proposals (point, target) WHERE state IN ('open', 'applying');
CREATE INDEX proposals_by_point ON proposals (point, target);
CREATE TABLE memory_versions (
    id INTEGER PRIMARY KEY,
    book TEXT NOT NULL,
    at REAL NOT NULL,
    why TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE INDEX memory_versions_by_book ON memory_versions (book);
CREATE VIRTUAL TABLE records USING fts5(project, words, content='', prefix='1');
CREATE TABLE directives (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL,
    priority INTEGER NOT NULL,
    active INTEGER NOT NULL,
    text TEXT NOT NULL
);
CREATE TABLE mental_models (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    project TEXT NOT NULL,
    query TEXT NOT NULL,
    upto INTEGER NOT NULL,
    text TEXT NOT NULL
);
CREATE TABLE inquiries (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    lane INTEGER NOT NULL REFERENCES lanes,
    place INTEGER NOT NULL,
    user INTEGER NOT NULL,
    at REAL NOT NULL,
    template TEXT NOT NULL,
    budget TEXT NOT NULL,
    model INTEGER,
    open INTEGER NOT NULL,
    question TEXT NOT NULL
);
CREATE INDEX inquiries_open ON inquiries (lane) WHERE open;
CREATE INDEX inquiries_by_project ON inquiries (project, at);
CREATE TABLE tallies (
    metric TEXT NOT NULL,
    at REAL NOT NULL,
    project TEXT NOT NULL,
    part TEXT NOT NULL,
    detail TEXT NOT NULL,
    value REAL NOT NULL,
    PRIMARY KEY (metric, at, project, part, detail)
) WITHOUT ROWID;
CREATE TABLE episodes (
    id INTEGER PRIMARY KEY,
    began REAL NOT NULL,
    seen REAL NOT NULL,
    open INTEGER NOT NULL,
    anomaly JSON TEXT NOT NULL
);
CREATE INDEX episodes_by_sighting ON episodes (seen);
CREATE TABLE overrides (
    id TEXT PRIMARY KEY,
    value TEXT NOT NULL,
    configured TEXT NOT NULL,
    proposal INTEGER NOT NULL REFERENCES proposals
);
CREATE INDEX events_by_task ON events (task, kind) WHERE task IS NOT NULL;
CREATE TRIGGER events_are_kept BEFORE DELETE ON events
WHEN old.at >= ifnull((SELECT value FROM marks WHERE id = 'observe:rolled'), 0)
BEGIN SELECT RAISE(ABORT, 'events are append-only'); END;
CREATE TABLE schedules (
    id INTEGER PRIMARY KEY AUTOINCREMENT,  -- users type it, so it is never used again
    lane INTEGER NOT NULL REFERENCES lanes,
    user INTEGER NOT NULL,
    line TEXT NOT NULL,
    since REAL NOT NULL,
    task INTEGER REFERENCES tasks,
    failures INTEGER NOT NULL,
    paused INTEGER NOT NULL,
    text TEXT NOT NULL
);
CREATE TABLE tethers (
    id TEXT PRIMARY KEY,
    task INTEGER NOT NULL REFERENCES tasks,
    session TEXT,
    model TEXT NOT NULL,
    position INTEGER NOT NULL,
    owed JSON TEXT,
    cut INTEGER NOT NULL
);
INSERT INTO marks VALUES ('cursor', 1587347125119746123);
INSERT INTO marks VALUES ('delivery:events', 81);
INSERT INTO marks VALUES ('installed', 1587347031679041536);
INSERT INTO marks VALUES ('job:lifetimes', 1798523430.0842147);
INSERT INTO marks VALUES ('job:memory.governor', 1798523423.863925);
INSERT INTO marks VALUES ('job:memory.index', 1798523423.8694355);
INSERT INTO marks VALUES ('job:observe.daily', 1798523423.871883);
INSERT INTO marks VALUES ('job:observe.roll_up', 1798523423.871337);
INSERT INTO marks VALUES ('job:observe.round', 1798523423.871114);
INSERT INTO marks VALUES ('job:observe.weekly', 1798523423.87234);
INSERT INTO marks VALUES ('job:rules.expire', 1798523423.857149);
INSERT INTO marks VALUES ('job:rules.scan', 1798523423.8631115);
INSERT INTO marks VALUES ('job:schedules', 1798523423.8725698);
INSERT INTO marks VALUES ('memory:index', 28);
INSERT INTO marks VALUES ('observe:rolled', 1795931423.925678);
INSERT INTO marks VALUES ('posted:1587347014251708421', 1587347091494010921);
INSERT INTO marks VALUES ('posted:1587347033436454929', 1587347057293656085);
INSERT INTO marks VALUES ('posted:1587347079062093860', 1587347091028443175);
INSERT INTO marks VALUES ('posted:1587347098196508715', 1587347112062877751);
INSERT INTO marks VALUES ('posted:1587347112297758778', 1587347116592726077);
INSERT INTO marks VALUES ('posted:1587347116668223551', 1587347120510206018);
INSERT INTO marks VALUES ('posted:1587347121210654789', 1587347125098774600);
INSERT INTO marks VALUES ('posted:1587347125115551818', 1587347125543370829);
INSERT INTO bindings VALUES (1587347014251708421, 'shop', '@ROOT@/work/shop', 1);
INSERT INTO lanes VALUES (1, 'shop', 1587347014251708421, 1587347014251708421, '{"project": "@ROOT@/work/shop", "workdir": "@ROOT@/work/shop", "files": "@ROOT@/home/.local/share/hermes-router/@DATA@/files/chat", "iteration": "", "branch": "", "base": "", "commit": ""}', 1798523438.051037, '', '', 'active', 0, NULL, 0.0, 0.0, NULL, '', '', '', '');
INSERT INTO lanes VALUES (2, 'shop', 1587347014251708421, 1587347033436454929, '{"project": "@ROOT@/work/shop", "workdir": "@ROOT@/home/.local/share/hermes-router/@DATA@/worktrees/2026-12-29-archived", "files": "@ROOT@/home/.local/share/hermes-router/@DATA@/files/2026-12-29-archived", "iteration": "2026-12-29-archived", "branch": "iteration/2026-12-29-archived", "base": "main", "commit": ""}', 1798523427.800366, '2026-12-29-archived', 'archived', 'archived', 0, '8c4d4303-808a-4801-be05-df1081395d38', 1798523427.162532, 1798523427.800366, NULL, '', '', '', 'claude');
INSERT INTO lanes VALUES (3, 'shop', 1587347014251708421, 1587347079062093860, '{"project": "@ROOT@/work/shop", "workdir": "@ROOT@/home/.local/share/hermes-router/@DATA@/worktrees/2026-12-29-live", "files": "@ROOT@/home/.local/share/hermes-router/@DATA@/files/2026-12-29-live", "iteration": "2026-12-29-live", "branch": "iteration/2026-12-29-live", "base": "main", "commit": ""}', 1798523437.916768, '2026-12-29-live', 'live', 'active', 0, '966a53fb-b173-4b4c-b500-b199d88c11a0', 1798523437.0231621, 1798523437.916768, NULL, '', '', '', 'claude');
INSERT INTO lanes VALUES (4, 'shop', 1587347014251708421, 1587347098196508715, '{"project": "@ROOT@/work/shop", "workdir": "@ROOT@/home/.local/share/hermes-router/@DATA@/worktrees/2026-12-29-merged", "files": "@ROOT@/home/.local/share/hermes-router/@DATA@/files/2026-12-29-merged", "iteration": "2026-12-29-merged", "branch": "iteration/2026-12-29-merged", "base": "main", "commit": ""}', 1798523441.7355502, '2026-12-29-merged', 'merged', 'active', 1, '7f17c270-e505-4483-819e-3b4885599364', 1798523441.1256676, 1798523441.667017, NULL, '', '', '', 'claude');
INSERT INTO lanes VALUES (5, 'shop', 1587347014251708421, 1587347112297758778, '{"project": "@ROOT@/work/shop", "workdir": "@ROOT@/home/.local/share/hermes-router/@DATA@/worktrees/2026-12-29-question", "files": "@ROOT@/home/.local/share/hermes-router/@DATA@/files/2026-12-29-question", "iteration": "2026-12-29-question", "branch": "iteration/2026-12-29-question", "base": "main", "commit": ""}', 1798523444.0431027, '2026-12-29-question', 'question', 'active', 0, '9d42a699-fdda-4192-9c1e-210726da32f0', 1798523443.8562407, 1798523444.0431027, NULL, '', '', '', 'claude');
INSERT INTO lanes VALUES (6, 'shop', 1587347014251708421, 1587347116668223551, '{"project": "@ROOT@/work/shop", "workdir": "@ROOT@/home/.local/share/hermes-router/@DATA@/worktrees/2026-12-29-unsent", "files": "@ROOT@/home/.local/share/hermes-router/@DATA@/files/2026-12-29-unsent", "iteration": "2026-12-29-unsent", "branch": "iteration/2026-12-29-unsent", "base": "main", "commit": ""}', 1798523445.1457887, '2026-12-29-unsent', 'unsent', 'active', 0, 'e3a1f331-f878-441b-ab39-15d6fcc2699d', 1798523444.8488555, 1798523445.1457887, NULL, '', '', '', 'claude');
INSERT INTO lanes VALUES (7, 'shop', 1587347014251708421, 1587347121210654789, '{"project": "@ROOT@/work/shop", "workdir": "@ROOT@/home/.local/share/hermes-router/@DATA@/worktrees/2026-12-29-parked", "files": "@ROOT@/home/.local/share/hermes-router/@DATA@/files/2026-12-29-parked", "iteration": "2026-12-29-parked", "branch": "iteration/2026-12-29-parked", "base": "main", "commit": ""}', 1798523446.0304692, '2026-12-29-parked', 'parked', 'active', 0, 'b18ce9f4-f891-4ca6-8cd0-9698bc5517fd', 1798523445.9268734, 1798523446.0304692, NULL, '', '', '', 'claude');
INSERT INTO lanes VALUES (8, 'shop', 1587347014251708421, 1587347125115551818, '{"project": "@ROOT@/work/shop", "workdir": "@ROOT@/home/.local/share/hermes-router/@DATA@/worktrees/2026-12-29-schedule", "files": "@ROOT@/home/.local/share/hermes-router/@DATA@/files/2026-12-29-schedule", "iteration": "2026-12-29-schedule", "branch": "iteration/2026-12-29-schedule", "base": "main", "commit": ""}', 1798523446.1740937, '2026-12-29-schedule', 'schedule', 'active', 0, NULL, 0.0, 0.0, NULL, '', '', '', '');
INSERT INTO threads VALUES (1587347033436454929, 2, 1, 0);
INSERT INTO threads VALUES (1587347079062093860, 3, 1, 0);
INSERT INTO threads VALUES (1587347098196508715, 4, 1, 0);
INSERT INTO threads VALUES (1587347112297758778, 5, 1, 0);
INSERT INTO threads VALUES (1587347116668223551, 6, 1, 0);
INSERT INTO threads VALUES (1587347121210654789, 7, 1, 0);
INSERT INTO threads VALUES (1587347125115551818, 8, 1, 0);
INSERT INTO tasks VALUES (1, 2, 1587347033436454929, @OWNER@, 1587347033440649234, 1798523427.800366, 'done', 0, 1, 1798523424.5575686, 'claude', NULL, '[]', 0, 0, NULL, NULL, 0, '', '[]', '[]', '[]', 3.242797374725342, '{"tokens": 25334, "cost": 0.102184, "input": 25281, "output": 53, "cache_read": 0, "cache_write": 0}', 0, NULL, '{"text": "Add a cart", "context": [], "files": [], "is_slash_command": false, "id": "502e5917-1922-4cea-a768-4a75e2eb801c"}');
INSERT INTO tasks VALUES (2, 3, 1587347079062093860, @OWNER@, 1587347079066288165, 1798523437.916768, 'done', 0, 1, 1798523435.332819, 'claude', NULL, '[]', 0, 0, NULL, NULL, 0, '', '[]', '[]', '[]', 2.583949089050293, '{"tokens": 25365, "cost": 0.102356, "input": 25309, "output": 56, "cache_read": 0, "cache_write": 0}', 0, NULL, '{"text": "Start a search", "context": [], "files": [], "is_slash_command": false, "id": "aee2e206-f87d-426f-8837-809809e271e3"}');
INSERT INTO tasks VALUES (3, 4, 1587347098196508715, @OWNER@, 1587347098200703020, 1798523441.667017, 'done', 0, 1, 1798523439.8940382, 'claude', NULL, '[]', 0, 0, NULL, NULL, 0, '', '[]', '[]', '[]', 1.7729787826538086, '{"tokens": 25370, "cost": 0.10234399999999999, "input": 25316, "output": 54, "cache_read": 0, "cache_write": 0}', 0, NULL, '{"text": "Add a login", "context": [], "files": [], "is_slash_command": false, "id": "bfb06305-e672-470d-98d7-f12501fd2286"}');
INSERT INTO tasks VALUES (4, 5, 1587347112297758778, @OWNER@, 1587347112297758779, 1798523444.0431027, 'waiting', 0, 1, 1798523443.1778493, 'claude', NULL, '[]', 0, 0, NULL, NULL, 0, '', '[]', '[]', '[]', 0.8652534484863281, '{"tokens": 12714, "cost": 0.052312000000000004, "input": 12623, "output": 91, "cache_read": 0, "cache_write": 0}', 0, NULL, '{"text": "Add a cache", "context": [], "files": [], "is_slash_command": false, "id": "905c4dd2-3365-4ef4-a083-4ad952bafa18"}');
INSERT INTO tasks VALUES (5, 6, 1587347116668223551, @OWNER@, 1587347116672417856, 1798523444.9812734, 'done', 0, 1, 1798523444.2086055, 'claude', NULL, '[]', 0, 0, NULL, NULL, 0, '', '[]', '[]', '[]', 0.7726678848266602, '{"tokens": 12627, "cost": 0.050668, "input": 12617, "output": 10, "cache_read": 0, "cache_write": 0}', 0, NULL, '{"text": "Hello", "context": [], "files": [], "is_slash_command": false, "id": "555938a3-b136-4f0a-be3b-c5c34eb80e00"}');
INSERT INTO tasks VALUES (6, 6, 1587347116668223551, @OWNER@, 1587347120514400323, 1798523445.1457887, 'done', 0, 1, 1798523445.043818, 'claude', NULL, '[]', 0, 0, NULL, NULL, 0, '', '[]', '[]', '[]', 0.10197067260742188, '{"tokens": 12660, "cost": 0.050831999999999995, "input": 12648, "output": 12, "cache_read": 0, "cache_write": 0}', 0, NULL, '{"text": "Count the orders", "context": [], "files": [], "is_slash_command": false, "id": "00507ff5-9b1c-414a-9058-fc4b66689389"}');
INSERT INTO tasks VALUES (7, 7, 1587347121210654789, @OWNER@, 1587347121210654790, 1798523446.086267, 'parked', 0, 1, 1798523445.2666626, 'claude', 1798524046.0304692, '[["claude", "quota"]]', 0, 0, NULL, NULL, 0, '', '[]', '[]', '[]', 0.7638065814971924, '{"tokens": 0, "cost": 0.0, "input": 0, "output": 0, "cache_read": 0, "cache_write": 0}', 0, NULL, '{"text": "Write the manual", "context": [], "files": [], "is_slash_command": false, "id": "4b305f37-3416-4c45-a00f-aad61930501d"}');
INSERT INTO questions VALUES (1798523444043, 4, 5, '[{"question": "Which cache?", "header": "Choice", "options": [{"label": "Redis（推荐）", "description": "what Redis（推荐） leads to", "preview": ""}, {"label": "SQLite", "description": "what SQLite leads to", "preview": ""}], "multi_select": false}]', NULL, '[null]', NULL, 1);
INSERT INTO breakers VALUES ('claude', '{"trouble": "quota", "words": "You have reached your 5-hour usage limit.", "found_by": "run", "resets_at": null}', 0, 1, 1798524046.0304692, NULL);
INSERT INTO inbox VALUES (1, 1587347014251708421, 1587347014251708421, 1587347032245272582, 'new', 'handled', 0, 0, '{"id": 1587347032245272582, "place": 1587347014251708421, "channel": 1587347014251708421, "user": @OWNER@, "text": "绑定项目 shop", "sent_at": 1798523423.969, "title": "", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (2, 1587347033436454929, 1587347014251708421, 1587347033440649234, 'new', 'handled', 0, 1, '{"id": 1587347033440649234, "place": 1587347033436454929, "channel": 1587347014251708421, "user": @OWNER@, "text": "Add a cart", "sent_at": 1798523424.254, "title": "archived", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (3, 1587347014251708421, 1587347014251708421, 1587347077879300119, 'new', 'handled', 0, 0, '{"id": 1587347077879300119, "place": 1587347014251708421, "channel": 1587347014251708421, "user": @OWNER@, "text": "!remember --hard --match ''touch banned'' Keep out", "sent_at": 1798523434.849, "title": "", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (4, 1587347014251708421, 1587347014251708421, 1587347078785269793, 'new', 'handled', 0, 0, '{"id": 1587347078785269793, "place": 1587347014251708421, "channel": 1587347014251708421, "user": @OWNER@, "text": "!memory add Prefer uv to pip.", "sent_at": 1798523435.065, "title": "", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (5, 1587347079062093860, 1587347014251708421, 1587347079066288165, 'new', 'handled', 0, 1, '{"id": 1587347079066288165, "place": 1587347079062093860, "channel": 1587347014251708421, "user": @OWNER@, "text": "Start a search", "sent_at": 1798523435.132, "title": "live", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (6, 1587347014251708421, 1587347014251708421, 1587347091057803304, 'new', 'handled', 0, 0, '{"id": 1587347091057803304, "place": 1587347014251708421, "channel": 1587347014251708421, "user": @OWNER@, "text": "!search cart", "sent_at": 1798523437.991, "title": "", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (7, 1587347098196508715, 1587347014251708421, 1587347098200703020, 'new', 'handled', 0, 1, '{"id": 1587347098200703020, "place": 1587347098196508715, "channel": 1587347014251708421, "user": @OWNER@, "text": "Add a login", "sent_at": 1798523439.694, "title": "merged", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (8, 1587347098196508715, 1587347014251708421, 1587347106664808495, 'new', 'handled', 0, 0, '{"id": 1587347106664808495, "place": 1587347098196508715, "channel": 1587347014251708421, "user": @OWNER@, "text": "完成迭代", "sent_at": 1798523441.712, "title": "merged", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (9, 1587347112297758778, 1587347014251708421, 1587347112297758779, 'new', 'handled', 0, 1, '{"id": 1587347112297758779, "place": 1587347112297758778, "channel": 1587347014251708421, "user": @OWNER@, "text": "Add a cache", "sent_at": 1798523443.055, "title": "question", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (10, 1587347116668223551, 1587347014251708421, 1587347116672417856, 'new', 'handled', 0, 1, '{"id": 1587347116672417856, "place": 1587347116668223551, "channel": 1587347014251708421, "user": @OWNER@, "text": "Hello", "sent_at": 1798523444.098, "title": "unsent", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (11, 1587347116668223551, 1587347014251708421, 1587347120514400323, 'new', 'handled', 0, 1, '{"id": 1587347120514400323, "place": 1587347116668223551, "channel": 1587347014251708421, "user": @OWNER@, "text": "Count the orders", "sent_at": 1798523445.014, "title": "unsent", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (12, 1587347121210654789, 1587347014251708421, 1587347121210654790, 'new', 'handled', 0, 1, '{"id": 1587347121210654790, "place": 1587347121210654789, "channel": 1587347014251708421, "user": @OWNER@, "text": "Write the manual", "sent_at": 1798523445.18, "title": "parked", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO inbox VALUES (13, 1587347125115551818, 1587347014251708421, 1587347125119746123, 'new', 'handled', 0, 0, '{"id": 1587347125119746123, "place": 1587347125115551818, "channel": 1587347014251708421, "user": @OWNER@, "text": "!schedule \"*/10 * * * *\" Check the links", "sent_at": 1798523446.112, "title": "schedule", "mention": "", "attachments": [], "quotes": [], "unsupported": null, "origin": "typed"}');
INSERT INTO outbox VALUES (13, 1587347098196508715, 1798523441.8871734, NULL, 'gates:1', 1, 1, 1587347107663052848, 0, '{"kind": "Gates", "fields": {"reason": "2026-12-29-merged", "stage": "done", "checks": [{"state": "passed", "finding": null, "warnings": []}, {"state": "unverified", "finding": null, "warnings": []}, {"state": "unverified", "finding": null, "warnings": []}, {"state": "unverified", "finding": null, "warnings": []}], "passed_samples": 0}}', '{"kind": "Gates", "fields": {"reason": "2026-12-29-merged", "stage": "waiting", "checks": [], "passed_samples": 0}}');
INSERT INTO outbox VALUES (16, 1587347112297758778, 1798523444.0431027, @OWNER@, 'question:1798523444043:0', 1, 1, 1587347116592726077, 0, NULL, '{"kind": "QuestionAsked", "fields": {"question": 1798523444043, "index": 0, "count": 1, "clarification": {"question": "Which cache?", "header": "Choice", "options": [{"label": "Redis（推荐）", "description": "what Redis（推荐） leads to", "preview": ""}, {"label": "SQLite", "description": "what SQLite leads to", "preview": ""}], "multi_select": false}, "lead": "", "answer": null}}');
INSERT INTO outbox VALUES (19, 1587347116668223551, 1798523445.1457887, @OWNER@, NULL, 0, 0, NULL, 0, NULL, '{"kind": "Answer", "fields": {"text": "There are 42 orders.", "chat_task": null}}');
INSERT INTO events VALUES (1, 1798523423.943946, 'identify', '', NULL, NULL, '{}', '');
INSERT INTO events VALUES (2, 1798523424.074734, 'gateway', '', NULL, NULL, '{}', 'connected');
INSERT INTO events VALUES (3, 1798523424.1860714, 'bound', 'shop', NULL, NULL, '{"project": "shop", "channel": "1587347014251708421"}', '@ROOT@/work/shop');
INSERT INTO events VALUES (4, 1798523424.3177955, 'iteration', 'shop', 2, NULL, '{"name": "2026-12-29-archived"}', 'archived');
INSERT INTO events VALUES (5, 1798523424.509673, 'accepted', 'shop', 2, 1, '{"hash": "b62fe953c24b027d25e4835dc14a1162"}', '');
INSERT INTO events VALUES (6, 1798523424.5575686, 'task', 'shop', 2, 1, '{"state": "running", "was": "queued", "after": 0.04789543151855469}', '');
INSERT INTO events VALUES (7, 1798523425.839426, 'request', 'shop', 2, 1, '{"by": "user"}', 'Add a cart');
INSERT INTO events VALUES (8, 1798523427.162532, 'session', 'shop', 2, 1, '{"how": "new"}', '8c4d4303-808a-4801-be05-df1081395d38');
INSERT INTO events VALUES (9, 1798523427.170533, 'handover', 'shop', 2, 1, '{"hash": "b62fe953c24b027d25e4835dc14a1162", "accepted": "b62fe953c24b027d25e4835dc14a1162"}', '');
INSERT INTO events VALUES (10, 1798523427.3301237, 'first_output', 'shop', 2, 1, '{"provider": "claude", "after": 2.8204505443573}', '');
INSERT INTO events VALUES (11, 1798523427.800366, 'run', 'shop', 2, 1, '{"outcome": "Answered", "provider": "claude", "tokens": 25334, "cost": 0.102184, "input": 25281, "output": 53, "cache_read": 0, "cache_write": 0}', '');
INSERT INTO events VALUES (12, 1798523427.800366, 'task', 'shop', 2, 1, '{"state": "done", "was": "running", "after": 3.242797374725342, "total": 3.2906928062438965}', '');
INSERT INTO events VALUES (13, 1798523427.800366, 'result', 'shop', 2, 1, '{}', 'The cart is added.');
INSERT INTO events VALUES (14, 1798523429.8944128, 'archived', 'shop', 2, NULL, '{}', '');
INSERT INTO events VALUES (15, 1798523434.8257213, 'identify', '', NULL, NULL, '{}', '');
INSERT INTO events VALUES (16, 1798523434.9440534, 'gateway', '', NULL, NULL, '{}', 'connected');
INSERT INTO events VALUES (17, 1798523435.0093694, 'rule', '', NULL, NULL, '{"rule": "r1", "source": "user"}', 'Keep out');
INSERT INTO events VALUES (18, 1798523435.0851638, 'memory', '', NULL, NULL, '{"book": "MEMORY.md", "size": 17, "cap": 2200, "by": "user"}', '');
INSERT INTO events VALUES (19, 1798523435.1706753, 'iteration', 'shop', 3, NULL, '{"name": "2026-12-29-live"}', 'live');
INSERT INTO events VALUES (20, 1798523435.2780664, 'accepted', 'shop', 3, 2, '{"hash": "cd844bda587f4a6c1dc9977be8749f8f"}', '');
INSERT INTO events VALUES (21, 1798523435.332819, 'task', 'shop', 3, 2, '{"state": "running", "was": "queued", "after": 0.05475258827209473}', '');
INSERT INTO events VALUES (22, 1798523435.4471416, 'request', 'shop', 3, 2, '{"by": "user"}', 'Start a search');
INSERT INTO events VALUES (23, 1798523437.0231621, 'session', 'shop', 3, 2, '{"how": "new"}', '966a53fb-b173-4b4c-b500-b199d88c11a0');
INSERT INTO events VALUES (24, 1798523437.0349345, 'handover', 'shop', 3, 2, '{"hash": "cd844bda587f4a6c1dc9977be8749f8f", "accepted": "cd844bda587f4a6c1dc9977be8749f8f"}', '');
INSERT INTO events VALUES (25, 1798523437.1611106, 'first_output', 'shop', 3, 2, '{"provider": "claude", "after": 1.8830442428588867}', '');
INSERT INTO events VALUES (26, 1798523437.916768, 'run', 'shop', 3, 2, '{"outcome": "Answered", "provider": "claude", "tokens": 25365, "cost": 0.102356, "input": 25309, "output": 56, "cache_read": 0, "cache_write": 0}', '');
INSERT INTO events VALUES (27, 1798523437.916768, 'task', 'shop', 3, 2, '{"state": "done", "was": "running", "after": 2.583949089050293, "total": 2.6387016773223877}', '');
INSERT INTO events VALUES (28, 1798523437.916768, 'result', 'shop', 3, 2, '{}', 'The search is started.');
INSERT INTO events VALUES (29, 1798523439.7538123, 'iteration', 'shop', 4, NULL, '{"name": "2026-12-29-merged"}', 'merged');
INSERT INTO events VALUES (30, 1798523439.8756406, 'accepted', 'shop', 4, 3, '{"hash": "366e8aa8a3b105699eab3db43b81c642"}', '');
INSERT INTO events VALUES (31, 1798523439.8940382, 'task', 'shop', 4, 3, '{"state": "running", "was": "queued", "after": 0.01839756965637207}', '');
INSERT INTO events VALUES (32, 1798523439.9323223, 'request', 'shop', 4, 3, '{"by": "user"}', 'Add a login');
INSERT INTO events VALUES (33, 1798523441.1256676, 'session', 'shop', 4, 3, '{"how": "new"}', '7f17c270-e505-4483-819e-3b4885599364');
INSERT INTO events VALUES (34, 1798523441.1328404, 'handover', 'shop', 4, 3, '{"hash": "366e8aa8a3b105699eab3db43b81c642", "accepted": "366e8aa8a3b105699eab3db43b81c642"}', '');
INSERT INTO events VALUES (35, 1798523441.265962, 'first_output', 'shop', 4, 3, '{"provider": "claude", "after": 1.3903212547302246}', '');
INSERT INTO events VALUES (36, 1798523441.667017, 'run', 'shop', 4, 3, '{"outcome": "Answered", "provider": "claude", "tokens": 25370, "cost": 0.10234399999999999, "input": 25316, "output": 54, "cache_read": 0, "cache_write": 0}', '');
INSERT INTO events VALUES (37, 1798523441.667017, 'task', 'shop', 4, 3, '{"state": "done", "was": "running", "after": 1.7729787826538086, "total": 1.7913763523101807}', '');
INSERT INTO events VALUES (38, 1798523441.667017, 'result', 'shop', 4, 3, '{}', 'The login is added.');
INSERT INTO events VALUES (39, 1798523441.94879, 'change', 'shop', 4, NULL, '{"change": 1, "stage": "trying"}', '2026-12-29-merged');
INSERT INTO events VALUES (40, 1798523442.7748249, 'change', 'shop', 4, NULL, '{"change": 1, "stage": "applying"}', '2026-12-29-merged');
INSERT INTO events VALUES (41, 1798523442.8994174, 'change', 'shop', 4, NULL, '{"change": 1, "stage": "deploying"}', '2026-12-29-merged');
INSERT INTO events VALUES (42, 1798523442.8994174, 'merged', 'shop', 4, NULL, '{"commit": "2877a0f0dd6267a5103e29bde12dd1e3d2edc8c5"}', '');
INSERT INTO events VALUES (43, 1798523442.927913, 'change', 'shop', 4, NULL, '{"change": 1, "stage": "observing"}', '2026-12-29-merged');
INSERT INTO events VALUES (44, 1798523442.9981155, 'change', 'shop', 4, NULL, '{"change": 1, "stage": "done"}', '2026-12-29-merged');
INSERT INTO events VALUES (45, 1798523443.1080456, 'iteration', 'shop', 5, NULL, '{"name": "2026-12-29-question"}', 'question');
INSERT INTO events VALUES (46, 1798523443.164503, 'accepted', 'shop', 5, 4, '{"hash": "f9215d84066cd6f3c89e0588eddd8c54"}', '');
INSERT INTO events VALUES (47, 1798523443.1778493, 'task', 'shop', 5, 4, '{"state": "running", "was": "queued", "after": 0.013346195220947266}', '');
INSERT INTO events VALUES (48, 1798523443.1946595, 'request', 'shop', 5, 4, '{"by": "user"}', 'Add a cache');
INSERT INTO events VALUES (49, 1798523443.8562407, 'session', 'shop', 5, 4, '{"how": "new"}', '9d42a699-fdda-4192-9c1e-210726da32f0');
INSERT INTO events VALUES (50, 1798523443.8629313, 'handover', 'shop', 5, 4, '{"hash": "f9215d84066cd6f3c89e0588eddd8c54", "accepted": "f9215d84066cd6f3c89e0588eddd8c54"}', '');
INSERT INTO events VALUES (51, 1798523443.9569118, 'first_output', 'shop', 5, 4, '{"provider": "claude", "after": 0.7924087047576904}', '');
INSERT INTO events VALUES (52, 1798523444.0431027, 'run', 'shop', 5, 4, '{"outcome": "Asked", "provider": "claude", "tokens": 12714, "cost": 0.052312000000000004, "input": 12623, "output": 91, "cache_read": 0, "cache_write": 0}', '');
INSERT INTO events VALUES (53, 1798523444.0431027, 'task', 'shop', 5, 4, '{"state": "waiting", "was": "running", "after": 0.8652534484863281}', '');
INSERT INTO events VALUES (54, 1798523444.0431027, 'question', 'shop', 5, 4, '{}', 'Which cache?
- Redis（推荐）: what Redis（推荐） leads to
- SQLite: what SQLite leads to');
INSERT INTO events VALUES (55, 1798523444.1385534, 'iteration', 'shop', 6, NULL, '{"name": "2026-12-29-unsent"}', 'unsent');
INSERT INTO events VALUES (56, 1798523444.1964726, 'accepted', 'shop', 6, 5, '{"hash": "185f8db32271fe25f561a6fc938b2e26"}', '');
INSERT INTO events VALUES (57, 1798523444.2086055, 'task', 'shop', 6, 5, '{"state": "running", "was": "queued", "after": 0.012132883071899414}', '');
INSERT INTO events VALUES (58, 1798523444.2249393, 'request', 'shop', 6, 5, '{"by": "user"}', 'Hello');
INSERT INTO events VALUES (59, 1798523444.8488555, 'session', 'shop', 6, 5, '{"how": "new"}', 'e3a1f331-f878-441b-ab39-15d6fcc2699d');
INSERT INTO events VALUES (60, 1798523444.8585625, 'handover', 'shop', 6, 5, '{"hash": "185f8db32271fe25f561a6fc938b2e26", "accepted": "185f8db32271fe25f561a6fc938b2e26"}', '');
INSERT INTO events VALUES (61, 1798523444.941944, 'first_output', 'shop', 6, 5, '{"provider": "claude", "after": 0.7454712390899658}', '');
INSERT INTO events VALUES (62, 1798523444.9812734, 'run', 'shop', 6, 5, '{"outcome": "Answered", "provider": "claude", "tokens": 12627, "cost": 0.050668, "input": 12617, "output": 10, "cache_read": 0, "cache_write": 0}', '');
INSERT INTO events VALUES (63, 1798523444.9812734, 'task', 'shop', 6, 5, '{"state": "done", "was": "running", "after": 0.7726678848266602, "total": 0.7848007678985596}', '');
INSERT INTO events VALUES (64, 1798523444.9812734, 'result', 'shop', 6, 5, '{}', 'echo: Hello');
INSERT INTO events VALUES (65, 1798523445.038523, 'accepted', 'shop', 6, 6, '{"hash": "cee05929350c5daf52542fc43662beca"}', '');
INSERT INTO events VALUES (66, 1798523445.043818, 'task', 'shop', 6, 6, '{"state": "running", "was": "queued", "after": 0.0052950382232666016}', '');
INSERT INTO events VALUES (67, 1798523445.0610344, 'request', 'shop', 6, 6, '{"by": "user"}', 'Count the orders');
INSERT INTO events VALUES (68, 1798523445.094014, 'handover', 'shop', 6, 6, '{"hash": "cee05929350c5daf52542fc43662beca", "accepted": "cee05929350c5daf52542fc43662beca"}', '');
INSERT INTO events VALUES (69, 1798523445.1299393, 'first_output', 'shop', 6, 6, '{"provider": "claude", "after": 0.0914163589477539}', '');
INSERT INTO events VALUES (70, 1798523445.1457887, 'run', 'shop', 6, 6, '{"outcome": "Answered", "provider": "claude", "tokens": 12660, "cost": 0.050831999999999995, "input": 12648, "output": 12, "cache_read": 0, "cache_write": 0}', '');
INSERT INTO events VALUES (71, 1798523445.1457887, 'task', 'shop', 6, 6, '{"state": "done", "was": "running", "after": 0.10197067260742188, "total": 0.10726571083068848}', '');
INSERT INTO events VALUES (72, 1798523445.1457887, 'result', 'shop', 6, 6, '{}', 'There are 42 orders.');
INSERT INTO events VALUES (73, 1798523445.1990137, 'iteration', 'shop', 7, NULL, '{"name": "2026-12-29-parked"}', 'parked');
INSERT INTO events VALUES (74, 1798523445.25743, 'accepted', 'shop', 7, 7, '{"hash": "5fd499ef1bce0aefb36a4e79c65efa6f"}', '');
INSERT INTO events VALUES (75, 1798523445.2666626, 'task', 'shop', 7, 7, '{"state": "running", "was": "queued", "after": 0.009232521057128906}', '');
INSERT INTO events VALUES (76, 1798523445.2789145, 'request', 'shop', 7, 7, '{"by": "user"}', 'Write the manual');
INSERT INTO events VALUES (77, 1798523445.9268734, 'session', 'shop', 7, 7, '{"how": "new"}', 'b18ce9f4-f891-4ca6-8cd0-9698bc5517fd');
INSERT INTO events VALUES (78, 1798523445.9337952, 'handover', 'shop', 7, 7, '{"hash": "5fd499ef1bce0aefb36a4e79c65efa6f", "accepted": "5fd499ef1bce0aefb36a4e79c65efa6f"}', '');
INSERT INTO events VALUES (79, 1798523446.0304692, 'run', 'shop', 7, 7, '{"outcome": "ProviderDown", "provider": "claude", "tokens": 0, "cost": 0, "input": 0, "output": 0, "cache_read": 0, "cache_write": 0}', '');
INSERT INTO events VALUES (80, 1798523446.0304692, 'outage', '', NULL, NULL, '{"provider": "claude", "trouble": "quota", "again": false}', 'You have reached your 5-hour usage limit.');
INSERT INTO events VALUES (81, 1798523446.0304692, 'task', 'shop', 7, 7, '{"state": "queued", "was": "running", "after": 0.7638065814971924}', '');
INSERT INTO events VALUES (82, 1798523446.086267, 'task', 'shop', 7, 7, '{"state": "parked", "was": "queued", "after": 0.05579781532287598}', '');
INSERT INTO events VALUES (83, 1798523446.1375575, 'iteration', 'shop', 8, NULL, '{"name": "2026-12-29-schedule"}', 'schedule');
INSERT INTO changes VALUES (1, 'merge', 'shop', '2026-12-29-merged', 4, 1587347098196508715, @OWNER@, 0, 'done', 0, '5b9f8495f9383f21c4d8a04bb94c39f534a025bc', '2877a0f0dd6267a5103e29bde12dd1e3d2edc8c5', 1, 0.0, '[{"state": "passed", "finding": null, "warnings": []}, {"state": "unverified", "finding": null, "warnings": []}, {"state": "unverified", "finding": null, "warnings": []}, {"state": "unverified", "finding": null, "warnings": []}]', '[]', NULL, NULL, '{"workspace": {"project": "@ROOT@/work/shop", "workdir": "@ROOT@/home/.local/share/hermes-router/@DATA@/worktrees/2026-12-29-merged", "files": "@ROOT@/home/.local/share/hermes-router/@DATA@/files/2026-12-29-merged", "iteration": "2026-12-29-merged", "branch": "iteration/2026-12-29-merged", "base": "main", "commit": ""}, "head": "ba73152127573cc629ff669bee75e2ce25e2d9d9", "scope": {"tier": "T1", "summary": "", "origin": "5b9f8495f9383f21c4d8a04bb94c39f534a025bc", "first_event": 0}, "last_task": 3, "protected_confirmed": false}');
INSERT INTO streaks VALUES ('shop', 0, 0.0);
INSERT INTO deliveries VALUES (4, '', 1, 1, 3, 0, 1587347098196508715, @OWNER@, 1, 0, '{"tier": "T1", "summary": "", "origin": "", "first_event": 42}', '[]', NULL);
INSERT INTO drafts VALUES (1, 'user', 'ban', '', '', 0, 0, '---
type: ban
id: ''''
date: ''2026-12-29''
level: hard
project: shop
match: touch banned
hit_count: 0
false_positives: 0
source_ids: []
keywords: []
tags: []
---

# Keep out

Keep out
');
INSERT INTO memory_versions VALUES (1, 'MEMORY.md', 1798523435.0851638, 'user', 'Prefer uv to pip.');
DELETE FROM records_data;
INSERT INTO records_data VALUES (1, X'04040e');
INSERT INTO records_data VALUES (10, X'000000000101010001010101');
INSERT INTO records_data VALUES (137438953473, X'000000ee02306107060101030f06010103020264640706010102040265640d0601010501046361727407060101040606010103010269730d060101040f06010104011170386439303031643332633661373033640702020602020902020602020106736561726368160601010406060101030204746172741606010102060265641c0601010501037468650d060101020f060101020002316107080101020306060101050906010103010163070601010406060101030101690d060101040f060101040101700702020602020902020602020101731608010102040608010103040101740d060101020f06010102040d0909100e1f120b090f140d0d0f0f');
DELETE FROM records_idx;
INSERT INTO records_idx VALUES (1, X'', 2);
DELETE FROM records_docsize;
INSERT INTO records_docsize VALUES (7, X'0103');
INSERT INTO records_docsize VALUES (13, X'0104');
INSERT INTO records_docsize VALUES (22, X'0103');
INSERT INTO records_docsize VALUES (28, X'0104');
DELETE FROM records_config;
INSERT INTO records_config VALUES ('version', 4);
INSERT INTO tallies VALUES ('awake', 1798502400.0, '', '', '', 1.0);
INSERT INTO schedules VALUES (1, 8, @OWNER@, '*/10 * * * *', 1798523446.1780484, NULL, 0, 0, 'Check the links');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES ('outbox', 23);
INSERT INTO sqlite_sequence VALUES ('schedules', 1);
