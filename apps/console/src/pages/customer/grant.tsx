import { useState, type ReactNode } from 'react';
import { ChangeDialog } from '../../parts/change-dialog.js';
import { Field, TimeField, utc } from '../../parts/forms.js';
import { useInstallation } from '../../queries.js';
import type { CustomerDetail, Installation } from '../../replies.js';
import { LimitFields, limitsIn } from './limit-fields.js';

function PlanFields({ plans }: { plans: Installation['plans'] | undefined }): ReactNode {
  return (
    <>
      <Field label="Plan">
        {plans ? (
          <select name="plan" required defaultValue="">
            <option value="" disabled>
              Choose…
            </option>
            {plans.map(({ name, addOn }) => (
              <option key={name} value={name}>
                {name} {addOn && '(add-on)'}
              </option>
            ))}
          </select>
        ) : (
          <input name="plan" required placeholder="prod_…" />
        )}
      </Field>
      <Field label="Quantity">
        <input name="quantity" type="number" min={1} required defaultValue={1} />
      </Field>
    </>
  );
}

function GrantFields(): ReactNode {
  const installation = useInstallation().data;
  const [isCustom, setIsCustom] = useState(false);
  return (
    <>
      {installation?.plans && (
        <label className="row">
          <input
            type="checkbox"
            name="isCustom"
            onChange={({ target }) => setIsCustom(target.checked)}
          />
          Set custom limits instead, up or down
        </label>
      )}
      <div className="pair">
        {isCustom ? <LimitFields {...installation!} /> : <PlanFields plans={installation?.plans} />}
      </div>
      <div className="pair">
        <TimeField label="From" name="startsAt" hint="Leave empty to start now." />
        <TimeField label="Until" name="endsAt" hint="Leave empty for no end." />
      </div>
    </>
  );
}

export function Grant({ detail: { id: customer } }: { detail: CustomerDetail }): ReactNode {
  return (
    <ChangeDialog
      label="Grant"
      openTo="support"
      title="Grant a plan or custom limits"
      about="A plan is in addition to any purchase: to add seats, grant their plan with the extra quantity. Custom limits replace what plans give. Nothing from Stripe undoes either."
      path="grants"
      body={(values) => ({
        customer,
        ...(values.isCustom
          ? limitsIn(values)
          : { plan: values.plan, quantity: Number(values.quantity) }),
        startsAt: utc(values.startsAt),
        endsAt: utc(values.endsAt),
      })}
      done={({ plan }) => (plan ? `${plan} is granted.` : 'The custom limits are set.')}
    >
      <GrantFields />
    </ChangeDialog>
  );
}
