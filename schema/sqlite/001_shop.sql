-- Format 1. Orders and cancellations are only ever appended, so a commit touches few pages, and an
-- audit can add them up in short steps while the sale goes on.

CREATE TABLE shop (
    created_by_safe_mode INTEGER NOT NULL,
    key_salt             INTEGER NOT NULL
) STRICT;

-- Nothing here keeps `available` at 0 or more: that is the guard's job, and the unsafe ones must
-- be seen to fail at it.
CREATE TABLE stock (
    sku       TEXT PRIMARY KEY,
    available INTEGER NOT NULL,
    sold      INTEGER NOT NULL,
    supplied  INTEGER NOT NULL,
    version   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The lines of one order have consecutive positions. There is no index by SKU, which would cost
-- every commit a page for each item in it.
CREATE TABLE order_lines (
    position INTEGER PRIMARY KEY,
    order_id BLOB NOT NULL,
    token    INTEGER NOT NULL,
    sku      TEXT NOT NULL,
    quantity INTEGER NOT NULL
) STRICT;

CREATE INDEX order_lines_by_order ON order_lines (order_id);

CREATE TABLE cancellations (
    position INTEGER PRIMARY KEY,
    order_id BLOB NOT NULL UNIQUE
) STRICT;

-- Each key is here once. The next two tables find it; service/store/sqlite/keys.c says how.
CREATE TABLE idempotency_keys (
    number   INTEGER PRIMARY KEY,
    key      TEXT NOT NULL,
    order_id BLOB NOT NULL
) STRICT;

-- The hashes of a run of keys, four big-endian bytes each.
CREATE TABLE key_hashes (
    last_number INTEGER PRIMARY KEY,
    hashes      BLOB NOT NULL
) STRICT;

-- Has every key but some of the latest 65,536.
CREATE TABLE key_index (
    hash   INTEGER,
    number INTEGER,
    PRIMARY KEY (hash, number)
) STRICT, WITHOUT ROWID;
