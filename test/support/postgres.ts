import { randomBytes } from 'node:crypto';
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import pg from 'pg';

/** A connection costs far more than a statement, so many statements should share one. */
export async function connected<T>(url: string, work: (client: pg.Client) => Promise<T>) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return await work(client);
  } finally {
    await client.end();
  }
}

export function sql(url: string, text: string, values?: unknown[]) {
  return connected(url, async (client) => (await client.query(text, values)).rows);
}

/** An empty database on the run's server. Both go when the run ends. */
export async function newDatabase(template = 'template0') {
  const url = new URL(process.env.TEST_POSTGRES_URL!);
  const name = `test_${randomBytes(6).toString('hex')}`;
  await connected(url.href, async (client) => {
    // Copying the files takes half the time. Before PostgreSQL 15 it is the only way, and has no name.
    const { rows } = await client.query('SHOW server_version_num');
    const strategy = rows[0].server_version_num >= 150_000 ? 'STRATEGY FILE_COPY' : '';
    await client.query(`CREATE DATABASE ${name} TEMPLATE ${template} ${strategy}`);
  });
  url.pathname = name;
  return url.href;
}

export function newFolder() {
  return mkdtempSync(join(process.env.TEST_FOLDER!, 'case-'));
}
