import { Body, Controller, HttpCode, Post, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { OpenTo, Operator } from '@ledgerhook/auth';
import { linkChangesOf, LinksRequest } from '@ledgerhook/customers';
import { CustomerLinks, OperatorActions, type Linked } from '@ledgerhook/entitlements';
import {
  byId,
  ChoiceNeeded,
  distinct,
  DryRunQuery,
  Operation,
  someOf,
  validInput,
} from '@ledgerhook/platform';
import type { MirroredObject } from './mirror/mirrored-object.js';
import { loadObjects } from './mirror/objects.store.js';

const UNKNOWN_NAMED = 5;

/** A payment, or the invoice of a subscription's period, has no owner of its own. */
function refuseUnlinkable({ id, type, links }: MirroredObject): void {
  if (type === 'customer' || type === 'subscription' || type === 'checkout.session') return;
  if (type === 'invoice' && !links.subscription) return;
  throw new ChoiceNeeded(
    `Linking ${id} would move nothing. Link its subscription, invoice or customer`,
    distinct([links.subscription ?? links.invoice ?? links.customer]),
  );
}

function noticeOf(unknown: string[]): string[] {
  if (unknown.length === 0) return [];

  return [
    `Stripe has told us nothing of ${someOf(unknown, UNKNOWN_NAMED)}, so nothing has moved. Check the id. The link applies if it ever arrives.`,
  ];
}

/** This route is here because only the mirror knows whether a Stripe id exists, and whose it is. */
@ApiTags('Customers')
@Controller('v1/admin')
export class LinksController {
  constructor(
    private readonly actions: OperatorActions,
    private readonly links: CustomerLinks,
  ) {}

  @Post('links')
  @OpenTo('support')
  @HttpCode(200)
  @Operation('linkCustomers', 'Link Stripe customers or single purchases to your own ids', {
    409: 'A link would move nothing, or the wrong thing. See `choices`.',
  })
  link(
    @Operator() operator: string,
    @Query(validInput) { dryRun }: DryRunQuery,
    @Body(validInput) body: LinksRequest,
  ): Promise<Linked> {
    const changes = linkChangesOf(body);
    const stripeIds = changes.map(({ stripeId }) => stripeId);
    let objects = new Map<string, MirroredObject>();
    let payers: string[] = [];
    return this.actions.run({
      operator,
      dryRun,
      customers: async (tx) => {
        objects = byId(await loadObjects(tx, stripeIds));
        payers = distinct([...objects.values()].map(({ id, links }) => links.customer ?? id));
        const unseen = stripeIds.filter((id) => !objects.has(id));
        return distinct([...changes.map(({ customer }) => customer), ...payers, ...unseen]);
      },
      act: async (tx) => {
        const { matched, merges, notices } = await this.links.save(tx, changes, payers);
        const unmatched = changes.filter(({ stripeId }) => !matched.has(stripeId));
        for (const { stripeId, customer } of unmatched)
          if (customer !== null && objects.has(stripeId)) refuseUnlinkable(objects.get(stripeId)!);
        const unknown = unmatched.flatMap(({ stripeId }) =>
          objects.has(stripeId) ? [] : stripeId,
        );
        return {
          reply: { linked: changes.length - unknown.length, unknown, merges },
          notices: [...noticeOf(unknown), ...notices],
          entries: changes.map(({ stripeId, customer }) => ({
            action: 'link',
            subject: stripeId,
            customer,
            note: body.note,
          })),
        };
      },
    });
  }
}
