import type { StripeObject } from '../model.js';
import { renderRefundList } from '../payloads/charge.js';
import { renderCheckoutLine } from '../payloads/checkout.js';
import { embeddedList, type Fields, isFields, type View } from '../payloads/common.js';
import { renderInvoicePayment } from '../payloads/invoice.js';
import { render } from '../payloads/render.js';
import { invalidParameter } from './errors.js';

const DEPTH_MAX = 4;

type Find = (id: string) => StripeObject | undefined;

/** Puts objects in place of the ids along a path such as `data.latest_invoice.payments`. */
export function expand(payload: Fields, path: string, find: Find, view: View): void {
  const refusal = invalidParameter('expand', `This property cannot be expanded (${path}).`);
  const names = path.split('.');
  if (names.length > DEPTH_MAX) throw refusal;

  const visit = (value: unknown, [name, ...deeper]: string[]): void => {
    if (name === undefined || value === null) return;
    if (Array.isArray(value)) return value.forEach((one) => visit(one, [name, ...deeper]));
    if (!isFields(value)) throw refusal;
    const field = Object.hasOwn(value, name)
      ? value[name]
      : optionalList(find(String(value.id)), name, view);
    if (typeof field === 'string') {
      const target = find(field);
      if (!target) throw refusal;
      value[name] = render(target, view);
    } else if (typeof field === 'object') {
      value[name] = field;
    } else {
      throw refusal;
    }
    visit(value[name], deeper);
  };
  visit(payload, names);
}

/** The lists that a payload leaves out until they are asked for. */
function optionalList(
  owner: StripeObject | undefined,
  name: string,
  view: View,
): Fields | undefined {
  if (owner?.kind === 'charge' && name === 'refunds') return renderRefundList(owner, view);
  if (owner?.kind === 'invoice' && name === 'payments') {
    const payments = owner.payment ? [owner.payment] : [];
    return embeddedList(`/v1/invoice_payments?invoice=${owner.id}`, payments, (payment) =>
      renderInvoicePayment(payment, view),
    );
  }
  if (owner?.kind === 'checkout.session' && name === 'line_items') {
    return embeddedList(`/v1/checkout/sessions/${owner.id}/line_items`, owner.lines, (line) =>
      renderCheckoutLine(line, view),
    );
  }
  return undefined;
}
