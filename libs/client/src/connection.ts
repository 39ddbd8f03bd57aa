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
  signal?: AbortSignal;
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const isRefusal = (status: number): boolean => status >= 400 && status < 500;

/** Only the code is kept, because an error can hold bytes of the exchange. */
function causeOf(error: unknown): string {
  const { code, message } = fieldsOf(fieldsOf(error).cause);
  if (message === 'bad port') return 'fetch does not connect to this port';
  return typeof code === 'string' ? code : 'a network error';
}

async function exchange(
  url: string,
  request: RequestInit,
  timeoutMs: number,
): Promise<{ response: Response; text: string }> {
  const abort = new AbortController();
  const breakOff = (): void => abort.abort();
  const deadline = setTimeout(breakOff, timeoutMs);
  request.signal?.addEventListener('abort', breakOff);
  // Without `no-store`, Next.js would keep the reply.
  const init = { ...request, cache: 'no-store', redirect: 'manual', signal: abort.signal } as const;
  let response: Response | undefined;
  try {
    response = await fetch(url, init);
    return { response, text: await response.text() };
  } catch (error) {
    if (response && isRefusal(response.status)) return { response, text: '' };
    throw new ServiceUnreachable(
      abort.signal.aborted ? `no reply within ${timeoutMs} ms` : causeOf(error),
    );
  } finally {
    clearTimeout(deadline);
    request.signal?.removeEventListener('abort', breakOff);
  }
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

  async call<Reply>(call: Call<Reply>): Promise<Reply> {
    return (await this.callWithHeaders(call)).body;
  }

  async callWithHeaders<Reply>(call: Call<Reply>): Promise<{ body: Reply; headers: Headers }> {
    const { path, timeoutMs, isOurs, json, headers, signal } = call;
    const sent = {
      authorization: `Bearer ${this.#apiKey}`,
      ...(json && { 'content-type': 'application/json' }),
      ...headers,
    };
    const request = {
      method: json ? 'POST' : 'GET',
      headers: sent,
      body: JSON.stringify(json),
      signal,
    };
    const { response, text } = await exchange(this.url + path, request, timeoutMs);
    const { status } = response;
    const body = parsed(text);
    if (isRefusal(status)) {
      const { balance } = fieldsOf(body) as { balance?: number | null };
      throw new RequestRefused(status, this.detailOf(body), balance);
    }
    if (status >= 300) throw new ServiceUnreachable(`the reply has status ${status}`);
    if (!isOurs(body)) throw new ServiceUnreachable('something else answered at its URL');
    return { body, headers: response.headers };
  }

  private detailOf(problem: unknown): string {
    const { detail } = fieldsOf(problem);
    if (typeof detail !== 'string') return 'The reply is not one of Ledgerhook’s. Check `url`.';
    return detail.replaceAll(this.#apiKey, '[the key]');
  }
}
