import { Injectable } from '@nestjs/common';
import {
  CustomerSearch,
  loadCustomerRecords,
  loadLinks,
  looksPersonal,
  ownerOf,
  stripeIdsLinkedTo,
  type OwnerHints,
} from '@ledgerhook/customers';
import { ChoiceNeeded, distinct, type Queryable } from '@ledgerhook/platform';
import { loadCustomerAccess } from '../access/decisions.store.js';
import { loadSources } from '../access/sources.store.js';
import { Policies } from '../policy/policies.js';

/** What one id stands for. */
export interface Customer {
  /** The id that was asked about. For an `acct_` id, it is that of its Stripe customer. */
  id: string;
  /** Whether Stripe or an operator has ever named it. */
  isKnown: boolean;
  /** For a Stripe customer: the application's ids that it pays for, is linked to or names. */
  owners: string[];
  /** For an application's id: the Stripe customers that pay for it, are linked to it or name it. */
  payers: string[];
  metadata: OwnerHints['payer'];
}

/** Says which ids are one customer, and refuses an id under which an action would reach the wrong one. */
@Injectable()
export class CustomerIds {
  constructor(
    private readonly policies: Policies,
    private readonly search: CustomerSearch,
  ) {}

  async load(database: Queryable, asked: string): Promise<Customer> {
    const sources = await loadSources(database, [asked]);
    const id = sources.find(({ ownerHints }) => ownerHints.payerAccount === asked)?.payer ?? asked;
    const records = await loadCustomerRecords(database, [id]);
    const metadata = records.find((record) => record.id === id)?.metadata ?? undefined;
    const links = await loadLinks(database, [id, asked]);
    const hints = { payerLink: links.get(id) ?? links.get(asked), payer: metadata };
    const purchases = sources.filter(({ type }) => type !== 'grant');
    const owners = distinct([
      ownerOf(hints, await this.policies.inForce(database)),
      ...purchases.map(({ payer, owner }) => (payer === id ? owner : null)),
    ]);
    const linked = await stripeIdsLinkedTo(database, [id]);
    const payers = distinct([
      ...purchases.map(({ payer }) => payer),
      ...records.map((record) => record.id),
      ...linked.filter((stripeId) => stripeId.startsWith('cus_')),
    ]);
    const traces = [sources, records, owners, linked, await loadCustomerAccess(database, [id])];
    return {
      id,
      isKnown: traces.some((found) => found.length > 0),
      owners: owners.filter((owner) => owner !== id).sort(),
      payers: payers.filter((payer) => payer !== id).sort(),
      metadata,
    };
  }

  /** The customer who is to be given something. A Stripe customer may have one owner at most. */
  async recipient(database: Queryable, id: string): Promise<Customer> {
    const customer = await this.load(database, id);
    if (customer.owners.length > 1)
      throw new ChoiceNeeded(`${id} stands for several of your ids. Choose one`, customer.owners);
    await this.refuseContact(database, id);
    return customer;
  }

  /** The Stripe customers and guests that have this e-mail address or name. */
  async withContact(database: Queryable, text: string): Promise<Customer[]> {
    const customers: Customer[] = [];
    for (const id of await this.search.find(database, text))
      customers.push(await this.load(database, id));
    return customers;
  }

  /**
   * Refuses a customer's e-mail address or name that was pasted in place of their id. Some
   * applications do use addresses as ids, so it passes unless the customer has an id of another kind.
   */
  async refuseContact(database: Queryable, id: string): Promise<void> {
    // `Initech` may be a pasted name, but `initech` is an id that an application may well choose.
    if (!looksPersonal(id) && !/^\p{Lu}[^\d_]*$/u.test(id)) return;
    const owners = distinct((await this.withContact(database, id)).flatMap(({ owners }) => owners));
    if (owners.length === 0 || owners.some(looksPersonal)) return;
    if (!(await this.load(database, id)).isKnown) throw contactInPlaceOfId(owners);
  }
}

export function contactInPlaceOfId(choices: string[]): Error {
  return new ChoiceNeeded('That is a customer’s e-mail address or name. Use their id', choices);
}
