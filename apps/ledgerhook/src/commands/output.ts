export interface OutputOptions {
  json?: true;
  url?: string;
}

/** Ids and errors come from Stripe and from buyers, and must not drive the terminal. */
export function printable(text: string): string {
  return text.replaceAll(/\p{Cc}/gu, '?');
}

export function print({ json }: OutputOptions, reply: unknown, lines: () => string[]): void {
  console.log(json ? JSON.stringify(reply, null, 2) : lines().map(printable).join('\n'));
}

export function columns(rows: string[][], indent = ''): string[] {
  const widthOf = (column: number): number =>
    rows.reduce((width, row) => Math.max(width, row[column]?.length ?? 0), 0);
  const widths = rows[0]?.map((_, column) => widthOf(column)) ?? [];
  return rows.map(
    (row) =>
      indent +
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
  );
}

export function minuteOf(iso: string): string {
  return iso.slice(0, 16).replace('T', ' ');
}
