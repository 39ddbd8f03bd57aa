import { isCurrency } from '@ledgerhook/stripe/local';

/** A column's header, in the forms in which it is compared. */
export interface Name {
  key: string;
  /** In lower case, without accents. */
  words: string;
  /** As in "Amount (EUR)". */
  currency?: string;
}

/** Letters outside ASCII are left out, so that a name reads the same in any 8-bit encoding. */
export function keyOf(name: string): string {
  return name.toLowerCase().replace(/[^a-z0-9]/g, '');
}

export function wordsOf(text: string): string {
  const letters = text.slice(0, 100).normalize('NFD').replace(/\p{M}/gu, '').toLowerCase();
  return letters.replace(/\P{L}+/gu, ' ').trim();
}

export function nameOf(header: string): Name {
  const name = header.slice(0, 100);
  const [, rest = '', code = ''] = /^(.+?)[\s_(]+(?:in )?([a-z]{3})\)?$/i.exec(name) ?? [];
  const [currency, words] = [code.toLowerCase(), wordsOf(name)];
  if (isCurrency(currency)) return { key: keyOf(rest), words, currency };
  if (isCurrency(words)) return { key: words, words, currency: words };
  return { key: keyOf(name.replace(/\([^()]*\)$/, '')), words };
}

const keys = (names: string): string[] => names.split(/,\s*/).map(keyOf);

// An earlier name wins over a later one. Do not add to these lists: they decide which columns make
// up a line's text, by which a line that was imported before is recognised. Add to HINTS.
export const NAMES = {
  date: keys(`booking date, booked, booked at, posting date, posted date, post date, date posted, posted,
    date completed, completed date, date, transaction date, txn date, entry date, buchungstag,
    buchungsdatum, buchung, datum, boekdatum, date opération, date d'opération, date comptable, fecha,
    fecha operación, data, data contabile, value date, effective date, valuta, valutadatum, wertstellung,
    date de valeur, fecha valor`),
  amount: keys(`amount, transaction amount, net amount, betrag, umsatz, montant, importe, importo,
    bedrag, valor, belopp, value`),
  debit:
    keys(`debit, debits, debit amount, amount debit, withdrawal, withdrawals, withdrawal amount,
    paid out, money out, out, outflow, soll, belastung, ausgang, débit, cargo, addebiti`),
  credit: keys(`credit, credits, credit amount, amount credit, deposit, deposits, deposit amount,
    paid in, money in, in, inflow, haben, gutschrift, eingang, crédit, abono, accrediti`),
  type: keys('type, transaction type, txn type, trans type, entry type'),
  currency: keys('currency, currency code, ccy, währung, waehrung, devise, moneda, divisa, munt'),
  status: keys('status, state'),
};
export const DIRECTION =
  /^((debit|dbt|dr|db|d)(or)?(credit|cdt|cr|c)|(credit|cdt|cr|c)(or)?(debit|dbt|dr|db|d)|in(or)?out|direction|sollhaben|sh|dk|afbij)(indicator|ind|flag|mark|code|type|kennzeichen)?$/;
// These may differ between two exports of one line, or say nothing about it.
export const NO_TEXT =
  /balance|saldo|solde|kontostand|^(runningbal|no|nr|row|line|index|category)$/;

/** Parts of headers. They only choose among columns that hold the right kind of value. */
export const HINTS = {
  date: /dat|fecha|tag\b|dag\b|day/,
  bookingDate: /book|\bpost|settle|complet|compt|contab|boek|bokf|buch|ksi|zauct/,
  valueDate: /valu|valeur|valor|wert|interest|rente|start/,
  amount:
    /amount|amt|betrag|umsatz|montant|import|monto|bedrag|bel[oø]+p|valor|\bsum|kwota|castka|objem|osszeg|maara|iznos|tutar|сумма|сума|金额|金額|\bnet\b/,
  debit:
    /deb[ie]t|withdraw|\bout\b|outflow|spent|soll|belast|ausgang|uscit|cargo|\bdebe\b|uttag|\b(af|ut)\b/,
  credit:
    /[ck]redit|deposit|\b(paid|money) in\b|inflow|received|habe[nr]|gutschr|eingang|entrat|abono|insatt|\b(bij|inn)\b/,
  balance: /balan[cs]|\bbal\b|saldo|solde|kontostand|zustatek|egyenleg|bakiye|остаток|余额|残高/,
  fee: /^(fees?|gebuhr(en)?|frais|commission)$/,
  /** A figure or a currency other than the one that was booked. */
  foreign: /orig|urspr|foreign|fremd|local|source|target|instruct|exchange|\bfx\b|\brate\b|kurs/,
  part: /^(vat|tax|tva|mwst|fees?)\b|\bexcl\b|\bht\b/,
  identifier: /\b(id|no|nr|ref|code|iban|bic)\b|num[bme]|referen|che(ck|que)|account|konto|symbol/,
  account: /^(?!.*(counter|tegen|gegen|contre|benef)).*(account|iban|konto|rekening|compte)/,
  status: /\b(status|statut|stato|estado|etat|stav)\b/,
  description:
    /descr|text|memo|narrat|detail|payee|payer|name|naam|party|referen|zweck|libell|omschr|note|concept/,
};

const anyOf = (words: string): RegExp => new RegExp(`^(${words.split(/,\s*/).join('|')})$`, 'i');

/** These mark a row in whichever column they stand. */
export const PENDING = anyOf(`pending, declined, (umsatz )?vorgemerkt, en attente, pendiente,
  pendente, reserverat, reservert, in behandeling`);
/** These mark a row as not booked, but only in the column of statuses or of dates. They are matched against `wordsOf`. */
export const UNBOOKED = anyOf(`pending, declined, failed, reverted, cancell?ed, rejected, denied,
  void(ed)?, expired, scheduled, processing, authori[sz]ed, (on )?hold, reserved, (umsatz )?vorgemerkt,
  offen, abgelehnt, refusee?, rejetee?, annulee?, en attente, en cours, pendiente, pendente,
  rechazad[oa], rifiutat[oa], geweigerd, in behandeling, reserver[ae]t, reservert`);
export const BOOKED =
  anyOf(`booked, posted, completed?, settled, cleared, executed, processed, paid,
  sent, success(ful)?, succeeded, done, ok, reconciled, (umsatz )?gebucht, ausgefuhrt, abgeschlossen,
  executee?, effectuee?, acceptee?, contabilizzat[oa], eseguit[oa], completad[oa], geboekt, bokfor[dt]`);
