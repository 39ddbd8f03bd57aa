import type { CurrentOperator, Problem, SignedIn } from './replies.js';

const TOKEN = 'ledgerhook.csrf';
const SESSION = '/console/session';
// Without a limit, a service that hangs would leave its last answers on the page as if they were new.
const READ_TIMEOUT_MS = 8000;
const ACTION_TIMEOUT_MS = 120_000;

export type Query = Record<string, string | number | boolean | null | undefined>;

interface Call {
  method?: 'POST' | 'DELETE';
  query?: Query;
  json?: unknown;
  file?: File;
  /** For a read that waits for Stripe, and so has no time limit. */
  isSlow?: boolean;
  headers?: Record<string, string>;
}

/** With a `status` of 0 no answer came, and the request may or may not have been carried out. */
export class Refused extends Error {
  constructor(
    readonly status: number,
    detail: string,
    readonly problem: Partial<Problem> = {},
  ) {
    super(detail);
  }
}

export function withQuery(path: string, query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== '');
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text ? `${path}?${text}` : path;
}

/** A path in which each value stays one segment. */
export function route(parts: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

function noAnswer(): never {
  throw new Refused(0, 'The service does not answer.');
}

async function send(
  url: string,
  { method, query, json, file, isSlow, headers }: Call,
): Promise<Response> {
  const isTransfer = isSlow || file !== undefined || query?.format === 'csv';
  const response = await fetch(withQuery(url, query), {
    method,
    signal: isTransfer ? null : AbortSignal.timeout(method ? ACTION_TIMEOUT_MS : READ_TIMEOUT_MS),
    body: file ?? JSON.stringify(json),
    headers: {
      'x-csrf-token': localStorage.getItem(TOKEN) ?? '',
      ...(json !== undefined && { 'content-type': 'application/json' }),
      ...headers,
    },
  }).catch(noAnswer);
  if (response.ok) return response;
  const problem = (await response.json().catch(() => ({}))) as Partial<Problem>;
  throw new Refused(
    response.status,
    problem.detail ?? `The service answered ${response.status}.`,
    problem,
  );
}

export async function admin<Reply>(path: string, call: Call = {}): Promise<Reply> {
  const response = await send(`/v1/admin/${path}`, call);
  return (response.status === 204 ? undefined : await response.json().catch(noAnswer)) as Reply;
}

export function post<Reply>(path: string, json?: unknown, call?: Call): Promise<Reply> {
  return admin(path, { method: 'POST', json, ...call });
}

/** A route that only `ledgerhook sandbox` has. With a body, it is a POST. */
export async function sandbox<Reply>(path: string, json?: object): Promise<Reply> {
  const response = await send(`/v1/sandbox/${path}`, { method: json && 'POST', json });
  return (await response.json().catch(noAnswer)) as Reply;
}

/** Under the same `key` it is carried out once, even where its first answer was lost. */
export function postOnce<Reply>(path: string, json: unknown, key: string): Promise<Reply> {
  return post(path, json, { headers: { 'idempotency-key': key } });
}

/** A plain link would not carry the token. */
export async function downloadCsv(path: string, query: Query): Promise<void> {
  const response = await send(`/v1/admin/${path}`, { query: { ...query, format: 'csv' } });
  const href = URL.createObjectURL(await response.blob());
  Object.assign(document.createElement('a'), { href, download: `${path}.csv` }).click();
  URL.revokeObjectURL(href);
}

export async function signIn(key: string): Promise<CurrentOperator> {
  const response = await send(SESSION, { method: 'POST', json: { key } });
  const { csrfToken, ...operator } = (await response.json()) as SignedIn;
  localStorage.setItem(TOKEN, csrfToken);
  return operator;
}

export async function signOut(): Promise<void> {
  await send(SESSION, { method: 'DELETE' });
  localStorage.removeItem(TOKEN);
}

/** Null where nobody is signed in. */
export async function currentOperator(): Promise<CurrentOperator | null> {
  // The demo's link holds its key, in the part of a URL that is never sent.
  const key = new URLSearchParams(location.hash.slice(1)).get('key');
  if (key) history.replaceState(null, '', location.pathname + location.search);
  try {
    if (key) return await signIn(key);
    if (!localStorage.getItem(TOKEN)) return null;
    return (await (await send(SESSION, {})).json()) as CurrentOperator;
  } catch (error) {
    if (error instanceof Refused && error.status === 401) return null;
    throw error;
  }
}
