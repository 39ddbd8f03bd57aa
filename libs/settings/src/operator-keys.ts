/** The setting that holds each role's keys. */
export const KEY_SETTINGS = {
  admin: 'ADMIN_API_KEY',
  finance: 'FINANCE_API_KEY',
  support: 'SUPPORT_API_KEY',
  viewer: 'VIEWER_API_KEY',
} as const;

export type OperatorRole = keyof typeof KEY_SETTINGS;

export interface OperatorKey {
  /** What the audit log calls its holder. */
  operator: string;
  role: OperatorRole;
  key: string;
}

const NAMED = /^([\w.@+-]{1,64}):(.{24,})$/;

/** An entry is `KEY` or `name:KEY`. A named one may be sent with its name or without. */
export function operatorKeysOf(role: OperatorRole, entries: readonly string[]): OperatorKey[] {
  return entries.flatMap((entry) => {
    const [, operator, key] = NAMED.exec(entry) ?? [];
    if (!operator || !key) return [{ operator: role, role, key: entry }];
    return [
      { operator, role, key },
      { operator, role, key: entry },
    ];
  });
}

/** A key that is in two settings would have the rights of whichever was read first. */
export function sharedKeyProblem(appKeys: string[], operatorKeys: OperatorKey[]): string | null {
  const settingOf = new Map(appKeys.map((key) => [key, 'APP_API_KEY']));
  for (const { key, role } of operatorKeys) {
    const setting = KEY_SETTINGS[role];
    const first = settingOf.get(key) ?? setting;
    if (first !== setting) return `${first} and ${setting} must not share a key.`;
    settingOf.set(key, setting);
  }
  return null;
}
