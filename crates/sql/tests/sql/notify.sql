LISTEN news;
SELECT pg_listening_channels();

-- Delivered at the commit, in order, with duplicates folded.
BEGIN;
NOTIFY news, 'first';
SELECT pg_notify('news', 'second');
NOTIFY news, 'first';
SAVEPOINT a;
NOTIFY news, 'undone';
ROLLBACK TO a;
NOTIFY gossip;
COMMIT;

-- An idle listener is told unasked, and one in a block when that ends.
\on other
NOTIFY news, 'while idle';
\on main
\flush 1
BEGIN;
\on other
NOTIFY news, 'while busy';
\on main
UNLISTEN news;
ROLLBACK;

UNLISTEN *;
NOTIFY news;
SELECT pg_notify('', 'x');
SELECT pg_notify('news', repeat('x', 8000));
