import { spliceTerms, type Reversal, type Term, type TermItem } from '@ledgerhook/entitlements';
import { distinct } from '@ledgerhook/platform';
import type { Claim } from './claims.js';

export interface ItemClaim extends Omit<Claim, 'line'> {
  /** What is left of an item that the payment bought; undefined for one that it did not buy. */
  leaves: (item: TermItem, moment: number) => TermItem | null | undefined;
}

function claimed(item: TermItem, claims: ItemClaim[], moment: number): TermItem {
  const reversals = claims.flatMap((claim): Reversal[] => {
    const { kind, from, hasGrace, leaves } = claim;
    let instead = leaves(item, moment);
    if (instead === undefined) return [];
    // The price that it falls back to may not have been paid for either.
    if (instead && instead.price !== item.price) {
      const others = claims.filter((other) => other !== claim);
      instead = claimed(instead, others, moment);
    }
    return [{ kind, instead, ...(hasGrace && { graceFrom: from }) }];
  });
  // The first that the plan's rules uphold is the one that counts. A return to another price comes
  // first, since that price's own rules then judge the other claims; after it, the hardest.
  const changesPrice = ({ instead }: Reversal): number =>
    Number(!!instead && instead.price !== item.price);
  reversals.sort(
    (a, b) =>
      changesPrice(b) - changesPrice(a) ||
      (a.instead?.quantity ?? -1) - (b.instead?.quantity ?? -1) ||
      a.kind.localeCompare(b.kind, 'en'),
  );
  return reversals.length > 0 ? { ...item, reversals } : item;
}

/** Splits the terms where a claim begins or ends, and marks what each claim is about. */
export function withClaims(unordered: Term[], claims: ItemClaim[]): Term[] {
  if (claims.length === 0) return unordered;
  const terms = spliceTerms([], null, unordered);
  const moments = distinct([
    ...terms.map(({ startsAt }) => startsAt),
    ...claims.flatMap(({ from, until }) => [from, until]),
  ]);
  return moments
    .filter(Number.isFinite)
    .sort((a, b) => a - b)
    .flatMap((startsAt) => {
      const term = terms.findLast((earlier) => earlier.startsAt <= startsAt);
      if (!term) return [];
      const standing = claims.filter(({ from, until }) => from <= startsAt && startsAt < until);
      const mark = (item: TermItem): TermItem => claimed(item, standing, startsAt);
      const hasEnded = term.standing === 'canceled' || term.standing === 'expired';
      return {
        ...term,
        startsAt,
        items: hasEnded ? term.items : term.items.map(mark),
        ...(term.overdue && {
          overdue: { ...term.overdue, replaced: term.overdue.replaced.map(mark) },
        }),
        ...(standing.some(({ kind }) => kind === 'dispute_open') && { underReview: true as const }),
      };
    });
}
