import { sumOf } from '@ledgerhook/platform';
import type { PhaseItem } from './phases.js';
import type { Reason } from './windows.js';

export interface Units {
  /** How many of the item's present units are not paid for. */
  owed: number;
  /** Why, if any are. */
  reason: Reason | null;
  /** What the owed units took the place of. It stays until its own period ends. */
  displaced: PhaseItem[];
}

/**
 * Walks an item's changes in order and counts the units that are owed. Access is the rest.
 * `whyBad` gives a reason for a change whose invoice is bad, and null for any other.
 *
 * 1 Basic seat is paid for, the upgrade to 1 Pro seat is bad, and the rise to 20 Pro seats is
 * paid for: 1 Pro seat is owed, and 1 Basic seat is displaced.
 */
export function owedUnits(item: PhaseItem, whyBad: (change: PhaseItem) => Reason | null): Units {
  let { owed, reason, displaced }: Units = { owed: 0, reason: null, displaced: [] };
  let last: PhaseItem | undefined;

  for (const change of [...(item.earlier ?? []), item]) {
    const bad = whyBad(change);
    const held = last ? [...displaced, { ...last, quantity: last.quantity - owed }] : [];
    const added = change.quantity - (last?.quantity ?? 0);
    const owedBefore = owed;

    // A reduction removes owed units first.
    if (added < 0) owed = Math.max(0, owed + added);

    if (last?.price === change.price && !change.startsPeriod) {
      // The units that a change adds are owed while its invoice is bad.
      if (bad && added > 0) owed += added;
    } else if (bad || (owed > 0 && !change.startsPeriod && !change.paidExtra)) {
      // So is a new price or period, and a new price that replaces owed units with no paid extra
      // charge. A return to a displaced price takes back the units that were paid for.
      const isRestored = ({ price, through }: PhaseItem): boolean =>
        !change.startsPeriod && price === change.price && through >= change.through;
      const restored = sumOf(held.filter(isRestored), ({ quantity }) => quantity);
      owed = Math.max(0, change.quantity - restored);
      displaced = held.filter((units) => units.quantity > 0 && !isRestored(units));
    } else {
      owed = 0;
    }

    if (owed === 0) [reason, displaced] = [null, []];
    else if (owedBefore === 0 || change.startsPeriod) reason = bad;
    last = change;
  }
  return { owed, reason, displaced };
}
