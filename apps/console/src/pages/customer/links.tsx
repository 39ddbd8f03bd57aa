import { useMutationState } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { route } from '../../api.js';
import type { Outcome } from '../../parts/actions.js';
import { ChangeDialog } from '../../parts/change-dialog.js';
import { Field } from '../../parts/forms.js';
import { Card } from '../../parts/layout.js';
import { Table } from '../../parts/table.js';
import { CustomerLink, Id } from '../../parts/values.js';
import type { CustomerDetail, Linked } from '../../replies.js';

type Link = CustomerDetail['links'][number];
type MergeOffer = Linked['merges'][number];

/** The dialog opens on the link that exists, if there is one. */
function proposedLink(
  { id, stripeCustomers, links }: CustomerDetail,
  purchase: string | undefined,
): Partial<Link> {
  const isStripeId = stripeCustomers.includes(id) || purchase === id;
  const stripeId = isStripeId ? id : purchase;
  const existing = links.find((link) =>
    stripeId ? link.stripeId === stripeId : link.customer === id,
  );
  return existing ?? { stripeId, customer: isStripeId ? undefined : id };
}

export function LinkIds({
  detail,
  purchase,
  style,
}: {
  detail: CustomerDetail;
  purchase?: string;
  style?: 'primary';
}): ReactNode {
  const proposed = proposedLink(detail, purchase);
  return (
    <ChangeDialog
      label="Link"
      openTo="support"
      style={style}
      title="Link to your own id"
      about="Nothing changes at Stripe."
      path="links"
      body={({ stripeId, customer }) => ({ links: [{ stripeId, customer }] })}
      done={({ stripeId, customer }) => `${stripeId} is linked to ${customer}.`}
      isNoteOptional
    >
      <Field
        label="Stripe id"
        hint="A customer, for all that it pays for; or one subscription, invoice or checkout."
      >
        <input
          name="stripeId"
          required
          defaultValue={proposed.stripeId}
          placeholder="cus_…"
          autoComplete="off"
        />
      </Field>
      <Field label="Your id" hint="The id that your application asks about.">
        <input name="customer" required defaultValue={proposed.customer} autoComplete="off" />
      </Field>
    </ChangeDialog>
  );
}

function Unlink({ stripeId, customer }: Link): ReactNode {
  return (
    <ChangeDialog
      label="Unlink"
      openTo="support"
      title={`Unlink ${stripeId} from ${customer}`}
      about="Its metadata then decides whom it is for. Nothing changes at Stripe."
      isDangerous
      path="links"
      body={() => ({ links: [{ stripeId, customer: null }] })}
      done={() => `${stripeId} has no link now.`}
    />
  );
}

export function Merge({
  customer,
  into,
  onSuccess,
}: {
  customer: string;
  into?: string;
  onSuccess?: () => void;
}): ReactNode {
  return (
    <ChangeDialog
      label="Merge"
      openTo="support"
      style={into ? 'primary' : undefined}
      title={`Merge ${customer} into another id`}
      about="Its grants, adjusted credits and suspensions move. Its purchases move only by a link."
      path={route`customers/${customer}/merge`}
      body={(values) => ({ into: values.into })}
      done={(values) => `${customer} is merged into ${values.into}.`}
      onSuccess={onSuccess}
    >
      <Field label="Into" hint="The id that gets them.">
        <input name="into" required defaultValue={into} autoComplete="off" />
      </Field>
    </ChangeDialog>
  );
}

/** Offers to merge what the links that were made on this page left behind. */
export function MergeOffers(): ReactNode {
  const [openedAt] = useState(Date.now);
  const [taken, setTaken] = useState<MergeOffer[]>([]);
  const offers = useMutationState({ filters: { mutationKey: ['action'], status: 'success' } })
    .filter(({ submittedAt }) => submittedAt >= openedAt)
    .flatMap(({ data }) => (data as Outcome | undefined)?.merges ?? [])
    .filter(
      (offer) =>
        !taken.some(({ customer, into }) => customer === offer.customer && into === offer.into),
    );
  return (
    offers.length > 0 && (
      <Card title="Left behind">
        <ul className="notices">
          {offers.map((offer, index) => (
            <li key={index}>
              <i className="dot warn" />
              <div>
                <p>
                  The link moved purchases to {offer.into}, but {offer.customer} still has grants,
                  adjusted credits or a suspension.
                </p>
              </div>
              <Merge {...offer} onSuccess={() => setTaken([...taken, offer])} />
            </li>
          ))}
        </ul>
      </Card>
    )
  );
}

export function Links({ links }: CustomerDetail): ReactNode {
  return (
    links.length > 0 && (
      <Card title="Links">
        <Table
          rows={links}
          keyOf={({ stripeId }) => stripeId}
          columns={[
            ['At Stripe', ({ stripeId }) => <Id of={stripeId} />],
            ['Linked to', ({ customer }) => <CustomerLink id={customer} />],
            ['Actions', (link) => <Unlink {...link} />, 'actions'],
          ]}
        />
      </Card>
    )
  );
}
