import type { QueryRunner } from 'typeorm';
import { ForwardMigration } from './forward-migration.js';

const TABLES = `
ALTER TABLE ledgerhook.bank_statements
  ADD COLUMN name text,
  ADD COLUMN accounts json NOT NULL DEFAULT '[]',
  ADD COLUMN lines integer,
  ADD COLUMN imported integer NOT NULL DEFAULT 0,
  ADD COLUMN totals json NOT NULL DEFAULT '[]',
  ADD COLUMN correction json,
  ADD COLUMN stripe_pays_here boolean,
  ADD COLUMN has_guessed_copies boolean NOT NULL DEFAULT false;

ALTER TABLE ledgerhook.bank_lines ADD COLUMN account text NOT NULL DEFAULT '';

-- A line that a later statement holds too, in that statement's own words.
CREATE TABLE ledgerhook.bank_line_copies (
  line_id bigint NOT NULL,
  statement_id bigint NOT NULL REFERENCES ledgerhook.bank_statements ON DELETE CASCADE,
  account text NOT NULL,
  text text,
  PRIMARY KEY (line_id, statement_id)
);

ALTER TABLE ledgerhook.payouts
  ADD COLUMN descriptor text,
  ADD COLUMN rejected_line_ids json NOT NULL DEFAULT '[]',
  ADD COLUMN needs_matching boolean NOT NULL DEFAULT true,
  DROP CONSTRAINT payouts_bank_match_check,
  ADD CONSTRAINT payouts_bank_match_check
    CHECK (bank_match IN ('matched', 'proposed', 'awaiting', 'missing', 'ambiguous', 'not_expected'));
ALTER TABLE ledgerhook.payouts ALTER COLUMN needs_matching SET DEFAULT false;
CREATE INDEX payouts_to_match ON ledgerhook.payouts (id) WHERE needs_matching;
-- Without it, the foreign key reads every payout for each line that is deleted.
CREATE INDEX payouts_settled_line ON ledgerhook.payouts (settled_line_id) WHERE settled_line_id IS NOT NULL;
`;

// Release 0.1.0 stored whole shillings, where Stripe counts hundredths.
const RESCALE_UGX = `UPDATE ledgerhook.bank_lines SET amount = amount * 100 WHERE currency = 'ugx'`;

// Release 0.1.0 noted how many of a statement's lines were known already, but not which. They are
// among the earlier lines of its format, account and period. If the counts agree, they are those.
const RECOVER_RECORDS = `
UPDATE ledgerhook.bank_lines AS line SET account = split_part(fingerprints ->> format, E'\\n', 1)
FROM ledgerhook.bank_statements AS statement
WHERE statement.id = statement_id AND split_part(fingerprints ->> format, E'\\n', 1) <> '';

UPDATE ledgerhook.bank_statements SET lines = (detail ->> 'lines')::integer
FROM ledgerhook.audit_log WHERE action = 'import_statement' AND subject = bank_statements.id::text;

UPDATE ledgerhook.bank_statements SET imported = own.count, accounts = own.accounts
FROM (SELECT statement_id, count(*), json_agg(DISTINCT account) AS accounts FROM ledgerhook.bank_lines GROUP BY 1) AS own
WHERE id = statement_id;

INSERT INTO ledgerhook.bank_line_copies (line_id, statement_id, account)
SELECT DISTINCT line.id, later.id, split_part(fingerprints ->> format, E'\\n', 1)
FROM ledgerhook.bank_statements AS later
CROSS JOIN json_to_recordset(covers) AS cover(currency text, "from" date, "to" date)
JOIN ledgerhook.bank_lines AS line
  ON statement_id < later.id AND line.currency = cover.currency AND day BETWEEN "from" AND "to"
WHERE lines IS DISTINCT FROM imported AND fingerprints ->> format IS NOT NULL
  AND (imported = 0 OR accounts::jsonb ? split_part(fingerprints ->> format, E'\\n', 1));

WITH held AS (
  SELECT statement_id, account, currency, day, amount FROM ledgerhook.bank_lines
  UNION ALL SELECT copy.statement_id, copy.account, currency, day, amount
  FROM ledgerhook.bank_line_copies AS copy JOIN ledgerhook.bank_lines ON id = line_id
), named AS (
  SELECT statement_id, count(*), json_agg(DISTINCT account) AS accounts FROM held GROUP BY 1
), summed AS (
  SELECT statement_id, json_agg(total) AS totals FROM (
    SELECT statement_id, json_build_object('currency', currency, 'lines', count(*), 'sum', sum(amount),
      'from', min(day), 'to', max(day)) AS total
    FROM held GROUP BY statement_id, currency ORDER BY currency) AS by_currency
  GROUP BY 1
)
UPDATE ledgerhook.bank_statements SET accounts = named.accounts, totals = summed.totals,
  has_guessed_copies = lines IS DISTINCT FROM named.count, lines = coalesce(lines, named.count)
FROM named JOIN summed USING (statement_id) WHERE id = statement_id;

UPDATE ledgerhook.bank_statements SET lines = coalesce(lines, 0), accounts = '[""]' WHERE json_array_length(accounts) = 0;
ALTER TABLE ledgerhook.bank_statements ALTER COLUMN lines SET NOT NULL;
`;

/** Records which statements hold each bank line, so that an import can be taken back. */
export class StatementRecords1801300000000 extends ForwardMigration {
  async up(runner: QueryRunner): Promise<void> {
    for (const sql of [TABLES, RESCALE_UGX, RECOVER_RECORDS]) await runner.query(sql);
  }
}
