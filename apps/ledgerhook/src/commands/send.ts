import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { errorText, readTextFile } from '@ledgerhook/platform';
import { processVariables } from '@ledgerhook/settings';
import { localWebhookEndpoint } from './local-service.js';
import { signatureHeader } from '@ledgerhook/stripe';
import { callService, checkUrlOption } from './service-call.js';

const TIMEOUT_MS = 15_000;

/** Gives the reason where the service does not take the event. */
async function deliver(url: string, secret: string, body: string): Promise<string | null> {
  const headers = {
    'content-type': 'application/json',
    'stripe-signature': signatureHeader(body, secret, Math.floor(Date.now() / 1000)),
  };
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  const response = await callService(url, '', { method: 'POST', headers, body, signal });
  const { detail = '' } = (await response.json().catch(() => ({}))) as { detail?: string };
  return response.ok ? null : `${response.status} ${detail}`;
}

function eventIn(file: string): { body: string } | { problem: string } {
  try {
    const body = readTextFile(file);
    if (body === null) return { problem: 'No such file.' };
    return body.trim() === '' ? { problem: 'The file is empty.' } : { body };
  } catch (error) {
    return { problem: errorText(error) };
  }
}

/** A folder stands for its JSON files. One that has none is left to be reported as unreadable. */
function filesAt(path: string): string[] {
  const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory();
  const names = isFolder ? readdirSync(path).filter((name) => name.endsWith('.json')) : [];
  return names.length > 0 ? names.sort().map((name) => join(path, name)) : [path];
}

export async function send(paths: string[], url: string | undefined): Promise<void> {
  checkUrlOption(url, 'http://127.0.0.1:3000/webhooks/stripe');
  const endpoint = localWebhookEndpoint(processVariables());
  for (const file of paths.flatMap(filesAt)) {
    const event = eventIn(file);
    const problem =
      'body' in event
        ? await deliver(url ?? endpoint.url, endpoint.secret, event.body)
        : event.problem;
    console.log(`${file}: ${problem ?? 'accepted'}`);
    if (problem) process.exitCode = 1;
  }
}
