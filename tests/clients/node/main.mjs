// node-postgres: untyped text parameters, a portal read in pieces outside any block, and the fields of errors.
import assert from 'node:assert/strict';
import pg from 'pg';
import Cursor from 'pg-cursor';

const db = new pg.Client();
await db.connect();
await db.query('CREATE TABLE doc (id int PRIMARY KEY, body jsonb, raw bytea, marks int[], at timestamptz)');

const row = { id: 1, body: { a: [1, null] }, raw: Buffer.from([0, 255]), marks: [3, null], at: new Date() };
const inserted = await db.query('INSERT INTO doc VALUES ($1, $2, $3, $4, $5) RETURNING *', Object.values(row));
assert.deepEqual(inserted.rows, [row]);
await assert.rejects(db.query('INSERT INTO doc VALUES ($1)', [1]), { code: '23505', table: 'doc', constraint: 'doc_pkey' });

await db.query('INSERT INTO doc SELECT generate_series(2, 250)');
const cursor = db.query(new Cursor('SELECT id FROM doc WHERE id <> ALL ($1)', [[7, 8]]));
for (const expected of [100, 100, 48, 0]) {
  assert.equal((await cursor.read(100)).length, expected);
}
await cursor.close();
await db.end();
