import { baseUrl, headerValue } from './arguments.js';
import { RequestRefused, ServiceUnreachable } from './errors.js';
import { fieldsOf } from './reply-shapes.js';

export interface Call<Reply> {
  path: string;
  timeoutMs: number;
  isOurs: (body: unknown) => body is Reply;
  /** Makes it a POST. */
  json?: object;
  headers?: Record<string, string>;
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

// Only the code is kept: the errors of `fetch` can hold bytes of the exchange.
function unreachable(error: unknown, timeoutMs: number): ServiceUnreachable {
  const { name, cause } = fieldsOf(error);
  if (name === 'TimeoutError') return new ServiceUnreachable(`no reply within ${timeoutMs} ms`);
  const { code } = fieldsOf(cause);
  return new ServiceUnreachable(typeof code === 'string' ? code : 'a network error');
}

/** Gives our reply, or throws `RequestRefused` or `ServiceUnreachable`. */
export class Connection {
  private readonly url: string;
  // Private at run time too, so that logging a client does not print it.
  readonly #apiKey: string;

  constructor(url: string, apiKey: string) {
    this.url = baseUrl(url);
    this.#apiKey = headerValue('apiKey', apiKey);
  }

  async call<Reply>({ path, timeoutMs, isOurs, json, headers }: Call<Reply>): Promise<Reply> {
    const response = await fetch(this.url + path, {
      ...(json && { method: 'POST', body: JSON.stringify(json) }),
      headers: {
        authorization: `Bearer ${this.#apiKey}`,
        ...(json && { 'content-type': 'application/json' }),
        ...headers,
      },
      redirect: 'manual',
      signal: AbortSignal.timeout(timeoutMs),
    }).catch((error: unknown) => {
      throw unreachable(error, timeoutMs);
    });
    const { status } = response;
    const isRefusal = status >= 400 && status < 500;
    const body = await response.text().then(parsed, (error: unknown) => {
      if (!isRefusal) throw unreachable(error, timeoutMs);
    });

    if (isRefusal) throw new RequestRefused(status, this.detailOf(body));
    if (!response.ok) throw new ServiceUnreachable(`the reply has status ${status}`);
    if (!isOurs(body)) throw new ServiceUnreachable('something else answered at its URL');
    return body;
  }

  private detailOf(problem: unknown): string {
    const { detail } = fieldsOf(problem);
    if (typeof detail !== 'string') return 'The reply is not one of Ledgerhook’s. Check `url`.';
    return detail.replaceAll(this.#apiKey, '[the key]');
  }
}
