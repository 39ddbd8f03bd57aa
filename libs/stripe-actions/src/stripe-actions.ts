import {
  ConflictException,
  Injectable,
  NotFoundException,
  ServiceUnavailableException,
} from '@nestjs/common';
import { loadBilledDetails, loadObjects, type MirroredObject } from '@ledgerhook/billing';
import { loadSources } from '@ledgerhook/entitlements';
import { Clock, Database, distinct } from '@ledgerhook/platform';
import equal from 'fast-deep-equal';
import { audit, keyReused, ERASED_NOTE } from '@ledgerhook/auth';
import { KeyPermissions } from './availability.js';
import {
  insertOperation,
  findOperation,
  type ClaimedOperation,
  type NewOperation,
  type OperationRequest,
  type StripeOperation,
} from './operations.store.js';
import { isOwnBill, ownersOfBill } from './ownership.js';
import { ActionProcessor } from './action.processor.js';

const SUBJECTS = {
  cancel: { types: ['subscription'], name: 'subscription', action: 'cancel_subscription' },
  refund: {
    types: ['charge', 'payment_intent'],
    name: 'charge or payment intent',
    action: 'refund_payment',
  },
} as const;

/** Turns an operator's request into one operation, however often it is sent. */
@Injectable()
export class StripeActions {
  constructor(
    private readonly database: Database,
    private readonly permissions: KeyPermissions,
    private readonly processor: ActionProcessor,
    private readonly clock: Clock,
  ) {}

  /** Returns the operation as its first attempt left it. `meantFor` must be the object's owner or payer. */
  async request(
    request: OperationRequest,
    requestKey: string,
    operator: string,
    meantFor: string | undefined,
  ): Promise<StripeOperation> {
    const earlier = await this.findEarlier(request, requestKey);
    if (earlier) return earlier;

    const stored = await this.store({
      ...(await this.subjectOf(request, meantFor)),
      request,
      requestKey,
      operator,
    });
    if (stored) {
      await this.processor.attempt(stored);
      return (await findOperation(this.database, { id: stored.id }))!;
    }
    const concurrent = await this.findEarlier(request, requestKey);
    if (concurrent) return concurrent;
    throw new ConflictException(
      `An earlier ${request.kind} of ${request.objectId} is still pending. Wait for its result.`,
    );
  }

  private async findEarlier(
    request: OperationRequest,
    key: string,
  ): Promise<StripeOperation | undefined> {
    const earlier = await findOperation(this.database, { requestKey: key });
    if (!earlier) return undefined;
    // An erased note matches any note. Refusing the repeat would invite a second refund with a new key.
    const note = earlier.request.note === ERASED_NOTE ? ERASED_NOTE : request.note;
    if (!equal(earlier.request, { ...request, note })) throw keyReused();
    return earlier;
  }

  private async subjectOf(
    request: OperationRequest,
    meantFor: string | undefined,
  ): Promise<Omit<NewOperation, 'request' | 'requestKey' | 'operator'>> {
    const { types, name } = SUBJECTS[request.kind];
    const [object] = await loadObjects(this.database, [request.objectId]);
    const { refusal, unknown } = await this.permissions.of(request.kind, object?.account ?? '');
    if (refusal) throw new (unknown ? ServiceUnavailableException : ConflictException)(refusal);
    const objectType = types.find((type) => type === object?.type);
    if (!object || !objectType) throw new NotFoundException(`No ${name} has this id.`);
    if (meantFor !== undefined) await this.requireOwner(object, meantFor);

    const { id, account, facts, links } = object;
    return {
      objectType,
      account,
      customer: links.customer ?? null,
      amount: request.kind === 'refund' ? request.amount : null,
      currency: 'currency' in facts ? facts.currency : null,
      // A charge and its payment intent are one payment.
      target: request.kind === 'refund' ? (links.paymentIntent ?? id) : `${id} ${request.when}`,
    };
  }

  private async requireOwner({ id, links }: MirroredObject, customer: string): Promise<void> {
    const details = await this.database.transaction((tx) => loadBilledDetails(tx, [id]));
    const { purchaseIds } = details.get(id)!;
    // A guest's checkout stands in for the payer.
    const sources = await loadSources(
      this.database,
      links.customer ? [links.customer] : purchaseIds,
    );
    const payers = distinct([
      links.customer,
      links.customerAccount,
      ...sources.map(({ payer }) => payer),
    ]);
    const owners = ownersOfBill(purchaseIds, sources);
    if (isOwnBill(customer, payers, owners)) return;
    const rightful = owners.length === 1 ? owners[0] : (payers[0] ?? 'no known customer');
    throw new ConflictException(`${id} belongs to ${rightful}, and not to ${customer}.`);
  }

  private store(operation: NewOperation): Promise<ClaimedOperation | undefined> {
    const { request, operator, customer } = operation;
    const { kind, objectId: subject, note, ...asked } = request;
    return this.database.transaction(async (tx) => {
      const now = this.clock.now();
      const stored = await insertOperation(tx, this.clock, operation);
      if (stored) {
        const detail = { operationId: String(stored.id), ...asked };
        const { action } = SUBJECTS[kind];
        await audit(tx, operator, { action, subject, customer, note, detail }, now);
      }
      return stored;
    });
  }
}
