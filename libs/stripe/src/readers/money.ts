import { compareText } from '@ledgerhook/platform';
import { z } from 'zod';
import type {
  ChargeFacts,
  CreditNoteFacts,
  DisputeFacts,
  InvoicePaymentFacts,
  MoneyFacts,
  PaymentIntentFacts,
  PayoutFacts,
} from '../facts.js';
import {
  amount,
  currency,
  known,
  linksWithCustomer,
  list,
  name,
  parse,
  reference,
  seconds,
  text,
  type Reading,
} from './fields.js';

const money = z.object({
  id: name,
  status: name,
  created: seconds.nullable().default(null),
  amount,
  currency,
});
const ofCustomer = { customer: reference.nullish(), customer_account: reference.nullish() };
const ofPayment = { charge: reference.nullish(), payment_intent: reference.nullish() };
const method = z.object({ type: name.nullish() }).nullish();

function moneyFacts({ status, created, amount, currency }: MoneyFacts): MoneyFacts {
  return { status, created, amount, currency };
}

const invoicePayment = money.extend({
  invoice: reference,
  amount_paid: amount,
  payment: z.object(ofPayment),
  status_transitions: z.object({ paid_at: seconds.nullish() }).nullish(),
});

export function readInvoicePayment(payload: unknown): Reading<InvoicePaymentFacts> {
  const raw = parse(invoicePayment, payload, 'invoice payment');
  return {
    id: raw.id,
    facts: Object.assign(moneyFacts(raw), {
      amount: raw.amount_paid,
      paidAt: raw.status_transitions?.paid_at ?? null,
    }),
    links: known({
      invoice: raw.invoice,
      paymentIntent: raw.payment.payment_intent,
      charge: raw.payment.charge,
    }),
  };
}

const paymentIntent = money.extend({
  ...ofCustomer,
  invoice: reference.nullish(),
  latest_charge: reference.nullish(),
  amount_received: amount,
  last_payment_error: z.object({ payment_method: method }).nullish().catch(null),
});

export function readPaymentIntent(payload: unknown): Reading<PaymentIntentFacts> {
  const raw = parse(paymentIntent, payload, 'payment intent');
  const error = raw.last_payment_error;
  return {
    id: raw.id,
    facts: Object.assign(moneyFacts(raw), {
      amountReceived: raw.amount_received,
      failedMethod: error ? (error.payment_method?.type ?? 'unknown') : null,
    }),
    links: linksWithCustomer(raw, {
      invoice: raw.invoice,
      charge: raw.latest_charge,
    }),
  };
}

const charge = money.extend({
  ...ofCustomer,
  invoice: reference.nullish(),
  payment_intent: reference.nullish(),
  amount_refunded: amount,
  captured: z.boolean().nullish(),
  payment_method_details: method,
  refunds: z.object({ has_more: z.boolean().nullish() }).nullish(),
});

export function readCharge(payload: unknown): Reading<ChargeFacts> {
  const raw = parse(charge, payload, 'charge');
  return {
    id: raw.id,
    facts: Object.assign(moneyFacts(raw), {
      amountRefunded: raw.amount_refunded,
      captured: raw.captured ?? true,
      method: raw.payment_method_details?.type ?? null,
    }),
    links: linksWithCustomer(raw, {
      invoice: raw.invoice,
      paymentIntent: raw.payment_intent,
    }),
    partial: raw.refunds?.has_more ?? false,
  };
}

const reversal = money.extend({
  status: name.nullable().transform((status) => status ?? 'pending'),
  ...ofCustomer,
  ...ofPayment,
});

export function readReversal(what: 'refund' | 'dispute', payload: unknown): Reading<MoneyFacts> {
  const raw = parse(reversal, payload, what);
  return {
    id: raw.id,
    facts: moneyFacts(raw),
    links: linksWithCustomer(raw, {
      paymentIntent: raw.payment_intent,
      charge: raw.charge,
    }),
  };
}

const disputeCase = z.object({
  payment_method_details: z
    .object({ card: z.object({ case_type: name.nullish() }).nullish() })
    .nullish()
    .catch(null),
});

export function readDispute(payload: unknown): Reading<DisputeFacts> {
  const dispute: Reading<DisputeFacts> = readReversal('dispute', payload);
  const details = parse(disputeCase, payload, 'dispute').payment_method_details;
  // The other way to prevent a chargeback is a `block`, in which the merchant keeps the money.
  if (dispute.facts.status === 'prevented' && details?.card?.case_type === 'resolution')
    dispute.facts.moneyReturned = true;
  return dispute;
}

const creditNote = money.extend({
  ...ofCustomer,
  invoice: reference,
  customer_balance_transaction: reference.nullish(),
  lines: list(
    z.object({
      id: name,
      invoice_line_item: name.nullish(),
      amount: z.int(),
      quantity: z.int().nullish(),
    }),
  ),
});

export function readCreditNote(payload: unknown): Reading<CreditNoteFacts> {
  const raw = parse(creditNote, payload, 'credit note');
  const truncated = raw.lines.has_more ?? false;
  const lines = raw.lines.data.map((line) => ({
    id: line.id,
    invoiceLine: line.invoice_line_item ?? null,
    amount: line.amount,
    quantity: line.quantity ?? null,
  }));
  return {
    id: raw.id,
    facts: Object.assign(moneyFacts(raw), {
      lines: lines.sort((a, b) => compareText(a.id, b.id)),
      truncated,
    }),
    links: linksWithCustomer(raw, {
      invoice: raw.invoice,
      balanceCredit: raw.customer_balance_transaction,
    }),
    partial: truncated,
  };
}

const payout = money.extend({
  arrival_date: seconds.nullish(),
  automatic: z.boolean().nullish(),
  failure_code: text.nullish(),
  statement_descriptor: text.nullish(),
  trace_id: z.object({ value: text.nullish() }).nullish(),
});

export function readPayout(payload: unknown): Reading<PayoutFacts> {
  const raw = parse(payout, payload, 'payout');
  return {
    id: raw.id,
    facts: Object.assign(moneyFacts(raw), {
      arrivalDate: raw.arrival_date ?? null,
      automatic: raw.automatic ?? false,
      failureCode: raw.failure_code || null,
    }),
    links: known({ traceId: raw.trace_id?.value, descriptor: raw.statement_descriptor }),
  };
}
