import type { AccessWindow } from '@ledgerhook/entitlements';
import type { Database } from '@ledgerhook/platform';

export interface TimelineEntry {
  /** When the service took it in. */
  at: Date;
  cause: 'event' | 'operator' | 'read' | 'policy' | 'time';
  event: {
    id: string;
    type: string;
    createdAt: string;
    state: string;
    outcome: string | null;
    reason: string | null;
  } | null;
  action: {
    operator: string | null;
    action: string;
    subject: string;
    note: string | null;
    detail: object;
  } | null;
  transitions: {
    objectId: string;
    from: string | null;
    to: string;
    outcome: string;
    rule: string;
  }[];
  /** The changes of access that followed from it. */
  decisions: {
    customer: string;
    version: number;
    decidedAt: string;
    policyGeneration: number;
    evidence: string[];
    windows: AccessWindow[];
  }[];
}

const iso = (column: string): string =>
  `to_char(${column} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')`;

// A report over the tables of several libs, which only reads. An event that names no customer,
// such as a refund's, is found through the decision that it led to.
const timeline = (order: 'ASC' | 'DESC'): string => `
  WITH decision AS (
    SELECT decided_at, ARRAY(SELECT json_array_elements_text(evidence)) AS evidence,
      json_build_object('customer', customer, 'version', version, 'decidedAt', ${iso('decided_at')},
        'policyGeneration', generation, 'evidence', evidence, 'windows', windows) AS body
    FROM ledgerhook.access_decisions WHERE customer = ANY($1)
  ), event AS (
    SELECT seq, event_id, type, object_id, created_at, received_at, state, outcome, reason
    FROM ledgerhook.inbox
    WHERE customer_id = ANY($2) OR event_id = ANY(ARRAY(SELECT unnest(evidence) FROM decision))
  ), action AS (
    SELECT * FROM ledgerhook.audit_log WHERE customer = ANY($1 || $2)
  ), of_event AS (
    SELECT event_id, json_agg(body ORDER BY decided_at) AS decisions
    FROM decision, unnest(evidence) event_id WHERE event_id IN (SELECT event_id FROM event) GROUP BY event_id
  ), entry AS (
    SELECT received_at AS at, seq AS serial, 'event' AS cause, event_id, object_id,
      json_build_object('id', event_id, 'type', type, 'createdAt', ${iso('created_at')},
        'state', state, 'outcome', outcome, 'reason', reason) AS event,
      NULL::json AS action, decisions
    FROM event LEFT JOIN of_event USING (event_id)
    UNION ALL
    SELECT at, id, 'operator', NULL, NULL, NULL,
      json_build_object('operator', operator, 'action', action, 'subject', subject, 'note', note, 'detail', detail),
      (SELECT json_agg(body) FROM decision WHERE action.action || ':' || subject = ANY(evidence))
    FROM action
    UNION ALL
    SELECT decided_at, 0,
      CASE WHEN evidence = '{}' THEN 'time' WHEN evidence[1] LIKE 'policy:%' THEN 'policy'
        WHEN evidence[1] LIKE '%:%' THEN 'operator' ELSE 'read' END,
      NULL, NULL, NULL, NULL, json_build_array(body)
    FROM decision
    WHERE NOT EXISTS (SELECT FROM unnest(evidence) id WHERE id IN (SELECT event_id FROM event)
      OR id IN (SELECT action || ':' || subject FROM action))
  )
  SELECT at, cause, event, action, coalesce(decisions, '[]') AS decisions,
    (SELECT coalesce(json_agg(json_build_object('objectId', object_id, 'from', status_before,
       'to', status_after, 'outcome', outcome, 'rule', rule)), '[]')
     FROM ledgerhook.object_history WHERE object_id = page.object_id AND evidence_id = page.event_id) AS transitions
  FROM (SELECT * FROM entry ORDER BY at ${order}, serial ${order} OFFSET $3 LIMIT $4) page
  ORDER BY at ${order}, serial ${order}`;

/** Oldest first, what happens meanwhile does not move the pages. */
export function loadTimeline(
  database: Database,
  customers: string[],
  payers: string[],
  first: 'oldest' | 'newest',
  offset: number,
  limit: number,
): Promise<TimelineEntry[]> {
  return database.query(timeline(first === 'oldest' ? 'ASC' : 'DESC'), [
    customers,
    payers,
    offset,
    limit,
  ]);
}
