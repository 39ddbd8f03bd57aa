type ColumnType = 'text' | 'int' | 'bigint' | 'boolean' | 'json';
type Column<Row> = readonly [type: ColumnType, valueOf: (row: Row) => unknown];

// JSON has no raw line break, so documents that travel one to a line need no escaping.
function documentLines(values: unknown[]): string {
  return values.map((value) => (value == null ? '' : JSON.stringify(value))).join('\n');
}

/**
 * Many rows as one parameter for each column. `json_to_recordset` would parse each nested document
 * three times and build a hash table for each row, which adds about half to an insert.
 */
export class Columns<Row> {
  readonly names: string;
  readonly count: number;
  private readonly columns: Column<Row>[];

  constructor(private readonly byName: Record<string, Column<Row>>) {
    this.names = Object.keys(byName).join(', ');
    this.columns = Object.values(byName);
    this.count = this.columns.length;
  }

  /** A SELECT of the rows, whose parameters `parametersOf` gives from this number on. */
  select(firstParameter = 1): string {
    const sources = this.columns.map(([type], index) =>
      type === 'json'
        ? `string_to_table($${firstParameter + index}, chr(10), '')`
        : `json_array_elements_text($${firstParameter + index})`,
    );
    const typed = Object.entries(this.byName).map(([name, [type]]) => `${name}::${type}`);
    return `SELECT ${typed.join(', ')} FROM ROWS FROM (${sources.join(', ')}) AS given(${this.names})`;
  }

  /** As buffers: large strings that live through a whole statement are costly to garbage-collect. */
  parametersOf(rows: readonly Row[]): Buffer[] {
    return this.columns.map(([type, valueOf]) =>
      Buffer.from((type === 'json' ? documentLines : JSON.stringify)(rows.map(valueOf))),
    );
  }

  /** For ON CONFLICT DO UPDATE SET. */
  allReplacedBut(...kept: string[]): string {
    return Object.keys(this.byName)
      .filter((name) => !kept.includes(name))
      .map((name) => `${name} = excluded.${name}`)
      .join(', ');
  }
}
