// Watches the status page through pgbench, a checkpoint, a blocked ALTER TABLE and a load.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import pg from "pg";
import { chromium } from "playwright-core";

const { STATUS_URL, SCREENSHOTS, CHROMIUM } = process.env;
const MARKUP = "<img src=x onerror=alert(1)>";
const TABLE = `"${MARKUP}"`;

async function connect(application_name) {
  const client = new pg.Client({ application_name });
  await client.connect();
  return client;
}

const browser = await chromium.launch({
  executablePath: CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-sync"],
});
const page = await browser.newPage({ viewport: { width: 1280, height: 900 } });
const [faults, requests] = [[], []];
page.on("pageerror", (error) => faults.push(error));
page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
page.on("request", (request) => requests.push(request.url()));
const shows = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor({ state: "attached" });
const keep = (name) => SCREENSHOTS && page.screenshot({ path: `${SCREENSHOTS}/${name}.png`, fullPage: true });

await page.goto(STATUS_URL);
await shows("#state", "Live");
await shows("#blocking", "Nobody is waiting");
await shows("#loads", "No load is running");
await keep("idle");

const [reader, migrator] = await Promise.all([connect(MARKUP), connect("migration")]);
await reader.query(`CREATE TABLE ${TABLE} (note text); CREATE TABLE events (note text)`);
const pgbench = spawn("pgbench", ["--no-vacuum", "--client=4", "--rate=200", "--time=120"], { stdio: "ignore" });
await shows(".tile", /Commits per second\s*[1-9]\d\d/);
await shows(".tile", /99% within \d/);
await reader.query("CHECKPOINT");
await shows("#latency .checkpoint");
pgbench.kill();

await reader.query(`BEGIN; INSERT INTO ${TABLE} VALUES ('confidential')`);
const migration = migrator.query(`ALTER TABLE ${TABLE} ADD extra text DEFAULT 'confidential'`);
const load = spawn("psql", ["-X", "-c", "COPY events FROM STDIN"], { stdio: ["pipe", "ignore", "inherit"] });
load.stdin.write("confidential\n".repeat(400_000));
await shows("#blocking tr:nth-child(2)", `(${MARKUP})idle in transaction`);
await shows("#blocking tr:nth-child(3)", `waits for AccessExclusiveLock on public.${MARKUP}${reader.processID}`);
await shows("#waits tr:nth-child(2)", "TableLock");
await shows("#alert:not([hidden])", `Connection ${reader.processID} (idle in transaction)`);
await shows("#loads", /Into public\.events.*\d MB/);
assert.equal(await page.locator("img").count(), 0);
assert.doesNotMatch(await page.content(), /confidential/);
await keep("busy");

await page.getByRole("button", { name: "5 min", exact: true }).click();
await shows("[aria-pressed=true]", /^5 min/);
await page.locator("#commits").hover();
await shows("#disk .legend", /at \d\d:\d\d:\d\d/);
await page.emulateMedia({ colorScheme: "dark" });
await page.setViewportSize({ width: 400, height: 800 });
assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
await keep("narrow");

load.stdin.end();
await Promise.all([once(load, "exit"), reader.query("COMMIT"), migration]);
await shows("#blocking", "Nobody is waiting");
await shows("#loads", "No load is running");
assert.deepEqual(faults, []);
assert.deepEqual(requests.filter((url) => !url.startsWith(STATUS_URL)), []);

await page.context().setOffline(true);
await shows("#state", "not answering");
await page.context().setOffline(false);
await shows("#state", "Live");
await Promise.all([browser.close(), reader.end(), migrator.end()]);
