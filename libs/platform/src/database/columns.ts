type ColumnType = 'text' | 'int' | 'bigint' | 'boolean' | 'json';
type Column<Row> = readonly [type: ColumnType, valueOf: (row: Row) => unknown];

// JSON has no raw line break, so documents that travel one to a line need no escaping.
function documentLines(values: unknown[]): string {
  return values.map((value) => (value == null ? '' : JSON.stringify(value))).join('\n');
}

/**
 * Many rows as one parameter for each column. `json_to_recordset` would parse each nested document
 * three times and build a hash table for each row, which doubles the cost of an insert.
 */
export class Columns<Row> {
  readonly names: string;
  private readonly columns: Column<Row>[];

  constructor(private readonly byName: Record<string, Column<Row>>) {
    this.names = Object.keys(byName).join(', ');
    this.columns = Object.values(byName);
  }

  /** For a FROM clause. `parametersOf` fills the parameters from this number on. */
  rows(firstParameter = 1): string {
    const arrays = this.columns.map(([type], index) => {
      const parameter = `$${firstParameter + index}`;
      return `${type === 'json' ? `string_to_array(${parameter}, chr(10), '')` : parameter}::${type}[]`;
    });
    return `unnest(${arrays.join(', ')})`;
  }

  parametersOf(rows: readonly Row[]): unknown[] {
    return this.columns.map(([type, valueOf]) =>
      type === 'json' ? documentLines(rows.map(valueOf)) : rows.map(valueOf),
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
