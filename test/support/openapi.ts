import { appendFileSync } from 'node:fs';
import type { Api } from './api.js';

/** With TRAFFIC_FILE set, keeps what the service sent, for `npm run check:openapi` to validate. */
export function record(traffic: object) {
  const file = process.env.TRAFFIC_FILE;
  if (file) appendFileSync(file, `${JSON.stringify(traffic)}\n`);
}

/** The schema of a route's successful reply, with the named schemas written out in place. */
export async function replySchema(api: Api, method: string, path: string) {
  const { paths, components } = await api.call('/docs-json');
  const inPlace = (value: any): any => {
    if (typeof value !== 'object' || value === null) return value;
    if (Array.isArray(value)) return value.map(inPlace);
    if (value.$ref) return inPlace(components.schemas[value.$ref.split('/').pop()]);
    return Object.fromEntries(Object.entries(value).map(([key, field]) => [key, inPlace(field)]));
  };
  const [success] = Object.values<any>(paths[path][method].responses);
  return inPlace(success.content['application/json'].schema);
}
