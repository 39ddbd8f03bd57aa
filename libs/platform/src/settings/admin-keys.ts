export interface AdminKey {
  /** What the audit log calls its holder. */
  operator: string;
  key: string;
}

const NAMED = /^([\w.@+-]{1,64}):(.{24,})$/;

/** An entry of ADMIN_API_KEY is `KEY` or `name:KEY`. A named one may be sent with its name or without. */
export function adminKeysOf(entries: readonly string[]): AdminKey[] {
  return entries.flatMap((entry) => {
    const [, operator, key] = NAMED.exec(entry) ?? [];
    if (!operator || !key) return [{ operator: 'admin', key: entry }];
    return [
      { operator, key },
      { operator, key: entry },
    ];
  });
}
