/** Where the API keeps each kind of object, by the `object` field of its payload. */
export function collectionPath(kind: string): string {
  return `/v1/${kind.replace('.', '/')}s`;
}
