import { SandboxAccount } from '../../dist/libs/sandbox/src/index.js';
import { ACTIONS } from './actions.js';
import { randomOf } from './random.js';
import { PRICES } from './shop.js';

const OBJECT_ID = /"data":\{"object":\{"id":"([^"]+)"/;

/**
 * One history, acted out in a sandbox of its own so that no other history can affect it. What it
 * makes is also shown in `stripe`, the one account that the service reads.
 */
export class Story {
  customer = null;
  /** The actions that took place. */
  done = [];
  events = [];
  /** What the judge sees: Stripe's own objects, and what they were in the past. */
  truth = { objects: [], states: new Map(), failures: [], trialWarnings: [] };

  constructor(history, stripe) {
    const { name, apiVersion, afterRetries } = history;
    this.history = history;
    this.tenants = [`${name}-a`, `${name}-b`];
    this.steps = [...history.steps];
    this.account = new SandboxAccount({
      startsAt: stripe.now,
      seed: name,
      apiVersion,
      afterRetries,
    });
    for (const price of PRICES) this.account.createPrice(price);

    const { state } = this.account;
    const add = state.add.bind(state);
    state.add = (object) => {
      stripe.state.add(object);
      if (object.kind === 'event') this.witness(object);
      else this.truth.objects.push(object);
      return add(object);
    };
  }

  advanceTo(moment) {
    const { account, steps } = this;
    while (steps[0]?.at < moment || (steps[0]?.at === moment && !steps[0].isAfterTick)) {
      const step = steps.shift();
      account.advance(step.at - account.now);
      this.act(step);
    }
    account.advance(moment - account.now);
  }

  act({ at, action, dice }) {
    const { account, tenants } = this;
    const random = randomOf(dice);
    this.customer ??= account.createCustomer({
      metadata: this.history.index % 3 === 0 ? { tenant_id: tenants[0] } : {},
    });
    try {
      const { yearlyShare } = this.history;
      ACTIONS[action]({ account, customer: this.customer, tenants, yearlyShare, random });
      this.done.push({ at, action });
    } catch (error) {
      // The sandbox refuses with a plain Error, before it changes anything.
      if (error.constructor !== Error) throw error;
    }
  }

  witness({ type, created: at, json }) {
    const object = this.account.state.find(OBJECT_ID.exec(json)[1]);
    const ordinal = this.events.filter((event) => event.type === type).length;
    this.events.push({ type, at, json, objectId: object.id, status: object.status, ordinal });

    const { states, failures, trialWarnings } = this.truth;
    const remember = (of, state) => states.set(of.id, [...(states.get(of.id) ?? []), state]);
    if (object.kind === 'subscription') {
      const { status, cancelAt, collectionPaused, trial, invoices } = object;
      const items = object.items.map(({ id, price, quantity, period }) => ({
        id,
        price,
        quantity,
        period,
      }));
      remember(object, { at, status, items, cancelAt, collectionPaused, invoice: invoices.at(-1) });
      if (type.endsWith('.trial_will_end'))
        trialWarnings.push({ id: object.id, endsAt: trial.end });
    } else if (type === 'invoice.payment_failed') {
      failures.push({ at, invoice: object, attempt: object.attemptCount });
    } else if (['refund', 'dispute', 'checkout.session'].includes(object.kind)) {
      remember(object, { at, status: object.status });
    }
  }
}
