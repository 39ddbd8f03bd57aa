import { localAdminApi } from './local-service.js';
import { StartupError } from '@ledgerhook/platform/local';
import { processVariables } from '@ledgerhook/settings';
import { callService, checkUrlOption } from './service-call.js';

/** Calls an admin route of the running service. A refusal becomes the command's error. */
export async function adminRequest(
  path: string,
  { url, ...parameters }: Record<string, string | undefined>,
  body?: Buffer<ArrayBuffer>,
): Promise<Response> {
  checkUrlOption(url, 'http://127.0.0.1:3000');
  const local = localAdminApi(processVariables());
  const service = (url ?? local.url).replace(/\/$/, '');
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters))
    if (value !== undefined) query.set(name, value);

  const response = await callService(service, `/v1/admin/${path}?${query.toString()}`, {
    ...(body && { method: 'POST', body }),
    headers: { authorization: `Bearer ${local.key}` },
  });
  if (response.ok) return response;
  if (response.status === 401) throw new StartupError('The service refused ADMIN_API_KEY.');
  const { detail } = (await response.json().catch(() => ({}))) as { detail?: string };
  throw new StartupError(detail ?? `The service answered ${response.status}.`);
}

/** With a `body` it is a POST. */
export async function adminJson<Reply>(
  path: string,
  parameters: Record<string, string | undefined>,
  body?: object,
): Promise<Reply> {
  const response = await adminRequest(path, parameters, body && Buffer.from(JSON.stringify(body)));
  return (await response.json()) as Reply;
}
