import { useState, type ReactNode } from 'react';
import type { UseQueryResult } from '@tanstack/react-query';
import type { Pages } from '../queries.js';
import { useShownRows, type KeyOf } from './focused-row.js';
import { Empty, Loaded } from './layout.js';

const ROWS_AT_FIRST = 100;

/** `actions` has a heading for screen readers alone. */
export type Column<Row> = [
  heading: string,
  cell: (row: Row) => ReactNode,
  style?: 'number' | 'prose' | 'actions',
];

interface Shape<Row> {
  columns: Column<Row>[];
  /** Keeps the focus with a row when others arrive above it. Left out, it is the row's `id`, or its position. */
  keyOf?: KeyOf<Row>;
  /** What is said in place of a table without rows. */
  empty?: string;
}

export function Table<Row>({
  rows,
  columns,
  keyOf,
  empty,
}: Shape<Row> & { rows: readonly Row[] }): ReactNode {
  const shown = useShownRows(rows, keyOf);
  if (shown.length === 0) return <Empty>{empty}</Empty>;
  return (
    <div className="table">
      <table>
        <thead>
          <tr>
            {columns.map(([heading, , style]) => (
              <th key={heading} scope="col" className={style}>
                <span className={style === 'actions' ? 'unseen' : undefined}>{heading}</span>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map(({ row, key, attributes }) => (
            <tr key={key} {...attributes}>
              {columns.map(([heading, cell, style]) => (
                <td key={heading} className={style} data-heading={heading}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** For entries with an `id` that are too wordy for a table. */
export function Notices<Row>({
  rows,
  empty,
  children,
}: {
  rows: readonly Row[];
  empty: string;
  children: (row: Row) => ReactNode;
}): ReactNode {
  const shown = useShownRows(rows);
  if (shown.length === 0) return <Empty>{empty}</Empty>;
  return (
    <ul className="notices">
      {shown.map(({ row, key, attributes }) => (
        <li key={key} {...attributes}>
          {children(row)}
        </li>
      ))}
    </ul>
  );
}

/** For rows that are all at hand, oldest first. Thousands at once would stall the page. */
export function NewestTable<Row>({
  rows,
  ...shape
}: Shape<Row> & { rows: readonly Row[] }): ReactNode {
  const [shown, setShown] = useState(ROWS_AT_FIRST);
  return (
    <>
      {rows.length > shown && (
        <button className="more" onClick={() => setShown(4 * shown)}>
          Show earlier
        </button>
      )}
      <Table rows={rows.slice(-shown)} {...shape} />
    </>
  );
}

export function Paged<Row>({
  pages,
  children,
}: {
  pages: Pages<Row>;
  children: (rows: Row[]) => ReactNode;
}): ReactNode {
  return (
    <>
      <Loaded<Row[]> query={pages}>{children}</Loaded>
      {pages.hasNextPage && (
        <button className="more" onClick={() => void pages.fetchNextPage()}>
          Show more
        </button>
      )}
    </>
  );
}

/** For a reply that has all its rows in `data`. */
export function LoadedTable<Row>({
  query,
  ...shape
}: Shape<Row> & { query: UseQueryResult<{ data: Row[] }> }): ReactNode {
  return <Loaded query={query}>{({ data }) => <Table rows={data} {...shape} />}</Loaded>;
}

export function PagedTable<Row>({
  pages,
  ...shape
}: Shape<Row> & { pages: Pages<Row> }): ReactNode {
  return <Paged pages={pages}>{(rows) => <Table rows={rows} {...shape} />}</Paged>;
}
