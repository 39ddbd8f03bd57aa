import { BadRequestException, Controller, Get, Query, type StreamableFile } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { Reason } from '@ledgerhook/client';
import { CustomerSearch } from '@ledgerhook/customers';
import { Policies } from '@ledgerhook/entitlements';
import {
  ChoiceField,
  Clock,
  csvFile,
  Database,
  ExportQuery,
  Field,
  groupBy,
  IdField,
  isoOrNull,
  Operation,
  secondsFromIso,
  TimeField,
  validInput,
  type Page,
  type PageQuery,
} from '@ledgerhook/platform';
import { SearchField, soughtIn } from '../search-text.js';
import { loadOwners } from '../search.store.js';
import {
  findCustomers,
  loadPayers,
  loadStates,
  type ListFilter,
  type StateRow,
} from './customer-list.store.js';

const REASONS = [
  'default',
  'trial',
  'subscribed',
  'renewing',
  'grace',
  'purchase',
  'grant',
  'not_entitled',
  'processing',
  'expired',
  'canceled',
  'payment_failed',
  'paused',
  'refunded',
  'disputed',
  'suspended',
] satisfies Reason[];

const CSV_COLUMNS = ['id', 'stripeCustomers', 'plans', 'inactivePlans'] as const;

const cursorAfter = (id: string): string => Buffer.from(id).toString('base64url');
const idIn = (cursor: string): string => Buffer.from(cursor, 'base64url').toString();

class CustomersQuery extends ExportQuery {
  @Field(
    { type: String },
    'the nextCursor of an earlier page',
    (value) =>
      typeof value === 'string' &&
      cursorAfter(idIn(value)) === value &&
      !idIn(value).includes('\0'),
    { optional: true },
  )
  override cursor?: string = undefined;

  @IdField({
    optional: true,
    description: 'Those who hold it, or with `reason` those who lost it.',
  })
  plan?: string;

  @ChoiceField(REASONS, {
    optional: true,
    description: '`default` finds those with no other plan.',
  })
  reason?: Reason;

  @TimeField({ optional: true, description: 'The reason began at or after this time.' })
  from?: string;

  @TimeField({ optional: true, description: 'The reason began before this time.' })
  to?: string;

  @SearchField({ optional: true })
  q?: string;
}

export interface ListedPlan {
  plan: string;
  quantity: number;
  reason: Reason;
  /** When this reason, or a subscription's present period, began and ends. Both are null for the default plan. */
  startsAt: string | null;
  endsAt: string | null;
  /** The id of the subscription, purchase or grant. */
  source: string | null;
}

export interface ListedCustomer {
  /** Your own id, or the Stripe customer's where you have none. */
  id: string;
  stripeCustomers: string[];
  /** What it holds now. The default plan is listed only where there is no other. */
  plans: ListedPlan[];
  /** The plans that it has lost or is waiting for, and why. */
  inactivePlans: ListedPlan[];
}

function cellsOf({
  id,
  stripeCustomers,
  plans,
  inactivePlans,
}: ListedCustomer): Record<(typeof CSV_COLUMNS)[number], string> {
  const text = ({ plan, quantity, reason, startsAt }: ListedPlan): string =>
    `${plan}${quantity > 1 ? ` x${quantity}` : ''} (${reason}${startsAt ? ` from ${startsAt.slice(0, 10)}` : ''})`;
  return {
    id,
    stripeCustomers: stripeCustomers.join(' '),
    plans: plans.map(text).join('; '),
    inactivePlans: inactivePlans.map(text).join('; '),
  };
}

@ApiTags('Customers')
@Controller('v1/admin/customers')
export class CustomerListController {
  constructor(
    private readonly database: Database,
    private readonly policies: Policies,
    private readonly search: CustomerSearch,
    private readonly clock: Clock,
  ) {}

  @Get()
  @Operation('listCustomers', 'Everyone who has or had a purchase or a grant, in order of id')
  async list(
    @Query(validInput) query: CustomersQuery,
  ): Promise<Page<ListedCustomer> | StreamableFile> {
    const { plan = null, reason = null, from, to, q } = query;
    const policy = await this.policies.inForce(this.database);
    if (plan !== null && !policy.plan(plan))
      throw new BadRequestException('plan must be one that the policy names');
    const defaultPlan = policy.defaultPlan?.name ?? null;
    const filter: ListFilter = {
      now: this.clock.nowSeconds(),
      plan,
      isDefaultPlan: plan !== null && plan === defaultPlan,
      reason,
      from: from ? secondsFromIso(from) : null,
      to: to ? secondsFromIso(to) : null,
      search: q ? await this.searchFor(soughtIn(q)) : null,
    };
    const load = (page: PageQuery): Promise<Page<ListedCustomer>> =>
      this.page(filter, defaultPlan, page);
    return query.format === 'csv' ? csvFile('customers', CSV_COLUMNS, load, cellsOf) : load(query);
  }

  private async searchFor(text: string): Promise<ListFilter['search']> {
    const payers = [text, ...(await this.search.find(this.database, text))];
    return { prefix: text, ids: [...payers, ...(await loadOwners(this.database, payers))] };
  }

  /** In a transaction, since that turns off JIT compilation, which would take longer than the queries. */
  private page(
    filter: ListFilter,
    defaultPlan: string | null,
    { cursor, limit }: PageQuery,
  ): Promise<Page<ListedCustomer>> {
    const listed = ({
      plan,
      quantity,
      reason,
      startsAt,
      endsAt,
      source,
    }: StateRow): ListedPlan[] => {
      const name = plan ?? defaultPlan;
      const times = { startsAt: isoOrNull(startsAt), endsAt: isoOrNull(endsAt) };
      return name === null ? [] : [{ plan: name, quantity, reason, ...times, source }];
    };
    return this.database.transaction(async (tx) => {
      const found = await findCustomers(tx, filter, idIn(cursor ?? ''), limit + 1);
      const ids = found.slice(0, limit);
      const statesOf = groupBy(await loadStates(tx, ids, filter.now), ({ customer }) => customer);
      const payersOf = groupBy(await loadPayers(tx, ids), ({ customer }) => customer);
      const data = ids.map((id) => {
        const states = statesOf.get(id) ?? [];
        return {
          id,
          stripeCustomers: (payersOf.get(id) ?? []).map(({ payer }) => payer),
          plans: states.filter(({ isHeld }) => isHeld).flatMap(listed),
          inactivePlans: states.filter(({ isHeld }) => !isHeld).flatMap(listed),
        };
      });
      return { data, nextCursor: found.length > limit ? cursorAfter(ids.at(-1)!) : null };
    });
  }
}
