import { groupBy } from '@ledgerhook/platform';
import type { Format, StatementLine } from '../reading/statement.js';
import { mergeLines, splitText, type StoredLine } from './overlap.js';

/** A stored line, with the statement that added it. */
export type OwnedLine = StoredLine & { statementId: number };

/** A line as a later statement shows it. */
export interface Copy {
  lineId: number;
  statementId: number;
  account: string;
  /** Null if release 0.1.0 imported that statement. */
  text: string | null;
}

export interface Replay {
  /** A line keeps its id if it can. A negative id stands for one that is not stored yet. */
  lines: OwnedLine[];
  copies: Copy[];
}

/** A line as one statement shows it. */
type Occurrence = StatementLine & { formerId: number; statementId: number };

function occurrencesOf({ lines, copies }: Replay, formats: Map<number, Format>): Occurrence[] {
  const copiesByLine = groupBy(copies, ({ lineId }) => String(lineId));
  return lines.flatMap((line) => {
    const { id: formerId, day, amount, currency, account, statementId } = line;
    const { own, later } = splitText(line, formats.get(statementId)!);
    const first = { formerId, day, amount, currency, account, statementId, text: own };
    const others = (copiesByLine.get(String(formerId)) ?? []).map((copy) => ({
      ...first,
      statementId: copy.statementId,
      account: copy.account,
      text: copy.text ?? (later || own),
    }));
    return [first, ...others];
  });
}

/**
 * The lines and copies that there would be if one statement had never come. The others are merged
 * again in their order, since two of them may have been joined only by the one that goes.
 */
export function replayWithout(
  removedId: number,
  stored: Replay,
  formats: Map<number, Format>,
): Replay {
  const occurrences = occurrencesOf(stored, formats)
    .filter(({ statementId }) => statementId !== removedId)
    .sort((a, b) => a.statementId - b.statementId);
  const lines = new Map<number, OwnedLine>();
  const copies: Copy[] = [];
  for (const own of groupBy(occurrences, ({ statementId }) => String(statementId)).values()) {
    const { statementId } = own[0]!;
    const merge = mergeLines([...lines.values()], own, formats.get(statementId)!);
    for (const line of merge.amended) lines.set(line.id, { ...lines.get(line.id)!, ...line });
    for (const { lineId, account, text } of merge.copies)
      copies.push({ lineId, statementId, account, text });
    for (const { formerId, ...line } of merge.added) {
      const id = lines.has(formerId) ? -lines.size : formerId;
      lines.set(id, { ...line, id });
    }
  }
  return { lines: [...lines.values()], copies };
}
