import { randomBytes } from 'node:crypto';
import { payloadName, unpack } from '../../libs/webhook/src/payloads/packed-payloads.js';
import type { Api } from './api.js';
import { connected, sql } from './postgres.js';
import { until } from './wait.js';

export const newKey = () => randomBytes(32).toString('hex');

export const dataStatus = (api: Api) => api.call('/v1/admin/data');

export function dataShows(api: Api, what: string, holds: (status: any) => boolean) {
  return until(what, async () => holds(await dataStatus(api)));
}

/** What a batch's value holds, or nothing where it is encrypted. */
function bodiesIn(value: Buffer) {
  try {
    return unpack(value);
  } catch {
    return new Map<string, Buffer>();
  }
}

/** The unencrypted bytes of every event, oldest first, whether they are in its batch or in its own row. */
export async function storedPayloads(databaseUrl: string) {
  const rows = await sql(
    databaseUrl,
    `SELECT event_id AS id, account, payload, payloads
     FROM ledgerhook.stripe_events LEFT JOIN ledgerhook.batch_payloads USING (batch_id) ORDER BY seq`,
  );
  return rows.map(({ id, account, payload, payloads }) => ({
    id,
    payload: payload ?? bodiesIn(payloads).get(payloadName(id, account)) ?? null,
  }));
}

/** Every column of every table that holds a match, as `table.column`. */
export function columnsHolding(databaseUrl: string, pattern: RegExp) {
  return connected(databaseUrl, async (client) => {
    const { rows: tables } = await client.query(
      `SELECT tablename FROM pg_tables WHERE schemaname = 'ledgerhook'`,
    );
    const found = new Set<string>();
    for (const { tablename } of tables) {
      for (const row of (await client.query(`SELECT * FROM ledgerhook.${tablename}`)).rows) {
        for (const [column, value] of Object.entries(row)) {
          const isBytes = [value].flat().some((part) => Buffer.isBuffer(part));
          const text = isBytes
            ? String([value, ...bodiesIn(value).values()])
            : JSON.stringify(value);
          if (pattern.test(text)) found.add(`${tablename}.${column}`);
        }
      }
    }
    return [...found].sort();
  });
}
