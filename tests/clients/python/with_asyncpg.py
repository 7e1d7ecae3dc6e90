"""asyncpg: binary values, type introspection, cursors, its pool's reset, and statements that outlive DDL."""

import asyncio
import datetime
import decimal
import uuid

import asyncpg


async def values_round_trip(db):
    await db.execute("""
        CREATE TYPE mood AS ENUM ('calm', 'wild'); CREATE TYPE pair AS (n int, label text);
        CREATE DOMAIN positive AS int CHECK (VALUE > 0);
        CREATE TABLE sample (id positive PRIMARY KEY, moods mood[], p pair, price numeric, at timestamptz, key uuid)""")
    now = datetime.datetime.now(datetime.timezone.utc)
    rows = [(n, ["wild", None], (n, "x"), decimal.Decimal("-1.250"), now, uuid.uuid4()) for n in range(1, 301)]
    await db.copy_records_to_table("sample", records=rows[:200])
    await db.executemany("INSERT INTO sample VALUES ($1, $2, $3, $4, $5, $6)", rows[200:])
    assert [tuple(row) for row in await db.fetch("SELECT * FROM sample ORDER BY id")] == rows


async def cursors_skip_and_resume(db):
    async with db.transaction():
        cursor = await db.cursor("SELECT id FROM sample ORDER BY id")
        assert (await cursor.fetchrow())["id"] == 1
        assert await cursor.forward(100) == 100
        assert [row["id"] for row in await cursor.fetch(2)] == [102, 103]


async def cached_statements_follow_ddl(db):
    await db.execute("CREATE TABLE growing (a int); INSERT INTO growing VALUES (1)")
    assert tuple(await db.fetchrow("SELECT * FROM growing")) == (1,)
    await db.execute("ALTER TABLE growing ADD b int DEFAULT 2")
    assert tuple(await db.fetchrow("SELECT * FROM growing")) == (1, 2)


async def main():
    async with asyncpg.create_pool(min_size=1, max_size=1) as pool:
        for scenario in (values_round_trip, cursors_skip_and_resume, cached_statements_follow_ddl):
            async with pool.acquire() as db:
                assert await db.fetchval("SHOW lock_timeout") == "0"
                await db.execute("SET lock_timeout = '1min'")
                await scenario(db)
        try:
            await pool.execute("SELECT pg_sleep(600)", timeout=0.1)
        except TimeoutError:
            assert await pool.fetchval("SELECT 1") == 1


asyncio.run(main())
