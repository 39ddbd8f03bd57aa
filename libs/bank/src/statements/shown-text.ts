const HIDDEN = '[redacted]';

// A bank's text mixes names, addresses and account numbers, and no pattern finds every one of
// them. So only the words that tell a payout from another booking are shown.
const SHOWN =
  /^[=+(-]?(stripe(\.com)?|payments?|payouts?|transfer|deposit|credit|debit|reversal|return|ach|sepa|bacs|wire|inc|ltd|llc|europe|technology|ST-[A-Z0-9]{6,14}|po_\w+)[.,:;)]?$/i;

/** A bank line's text as an operator may see it. */
export function shownText(text: string): string {
  const words = text.match(/[^\s/*]+/g) ?? [];
  return words
    .map((word) => (SHOWN.test(word) ? word : HIDDEN))
    .filter((word, index, all) => word !== HIDDEN || all[index - 1] !== HIDDEN)
    .join(' ');
}
