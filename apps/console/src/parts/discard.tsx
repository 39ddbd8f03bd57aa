import type { ReactNode } from 'react';
import { post, route } from '../api.js';
import { counted } from '../format.js';
import { ActionDialog, NoteDialog } from './actions.js';
import { NoteField } from './forms.js';

const EFFECT =
  'A discarded event is kept as ignored, and can still be replayed. To get what it would have told, sync its customer from Stripe.';

export function DiscardEvent({ id, account }: { id: string; account?: string | null }): ReactNode {
  return (
    <NoteDialog
      label="Discard"
      title="Discard this event"
      about={EFFECT}
      isDangerous
      path={route`events/${id}/discard`}
      query={{ account }}
      done="The event is discarded."
    />
  );
}

export function DiscardEvents({ cause, count }: { cause: string; count: number }): ReactNode {
  return (
    <ActionDialog
      label="Discard"
      title="Discard dead events"
      about={`Those that are dead with “${cause}”. ${EFFECT}`}
      confirm={`Discard ${counted(count, 'event')}`}
      isDangerous
      act={async ({ note }) => {
        const discarded = await post<{ count: number }>('events/discard', { cause, note });
        return `${counted(discarded.count, 'event')} discarded.`;
      }}
    >
      <NoteField />
    </ActionDialog>
  );
}
