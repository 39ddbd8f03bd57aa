import { useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { admin, post, route } from '../../api.js';
import { money } from '../../format.js';
import { ActionDialog } from '../../parts/actions.js';
import { Field, NoteField, WrongFields, type Values } from '../../parts/forms.js';
import { Empty, Loaded } from '../../parts/layout.js';
import type { BankLine, Candidates, Payout } from '../../replies.js';

/** Says so if the line is short of the payout, or over it. */
export function lineText({ day, amount, currency, text }: BankLine, payout: Payout): string {
  const over = Math.abs(amount) - Math.abs(payout.amount ?? amount);
  const gap =
    over === 0 ? '' : ` (${money(Math.abs(over), currency)} ${over < 0 ? 'short' : 'over'})`;
  return `${day} · ${money(amount, currency)}${gap} · ${text}`;
}

function aboutOf({ amount, currency, arrivalDate }: Payout): string {
  return `${money(amount, currency)}, due at the bank on ${arrivalDate}.`;
}

function LineChoice({ lines, payout }: { lines: BankLine[]; payout: Payout }): ReactNode {
  if (lines.length === 0) return <Empty>There is no unmatched deposit.</Empty>;
  return (
    <fieldset aria-label="Bank line" className="bank-lines">
      {lines.map((line) => (
        <label key={line.id} className="option">
          <input
            type="radio"
            name="line"
            value={line.id}
            defaultChecked={payout.bankLines.length === 1 && payout.bankLines[0]!.id === line.id}
          />
          <span>{lineText(line, payout)}</span>
        </label>
      ))}
    </fieldset>
  );
}

/** The list does not refresh, so that the chosen line cannot vanish while the dialog is open. */
function Deposits(payout: Payout): ReactNode {
  const [day, setDay] = useState('');
  const candidates = useQuery({
    queryKey: ['candidates', payout.id, day],
    queryFn: () => admin<Candidates>(route`payouts/${payout.id}/candidates`, { query: { day } }),
    staleTime: Infinity,
    gcTime: 0,
  });
  return (
    <>
      <Loaded query={candidates}>
        {({ data }) => <LineChoice lines={data} payout={payout} />}
      </Loaded>
      <Field
        label="Only this day"
        hint="The 50 likeliest deposits are shown. Pick a day to find another."
      >
        <input type="date" onChange={({ target }) => setDay(target.value)} />
      </Field>
    </>
  );
}

async function sendLine(path: string, { line, note }: Values, told: string): Promise<string> {
  if (!line) throw new WrongFields({ line: 'Choose a bank line.' });
  await post(path, { lineId: Number(line), note });
  return told;
}

function Settle(payout: Payout): ReactNode {
  return (
    <ActionDialog
      label="Settle"
      openTo="finance"
      title="Which line is this payout?"
      about={`${aboutOf(payout)} Later deposits from the same payer will match by themselves.`}
      confirm="Match"
      act={(values) =>
        sendLine(route`payouts/${payout.id}/match`, values, 'The payout is matched.')
      }
    >
      <Deposits {...payout} />
      <NoteField isOptional />
    </ActionDialog>
  );
}

function Reject(payout: Payout): ReactNode {
  return (
    <ActionDialog
      label="Reject"
      openTo="finance"
      title="Which line is not this payout?"
      about={`${aboutOf(payout)} The line will not be matched or proposed for it again.`}
      act={(values) =>
        sendLine(route`payouts/${payout.id}/reject`, values, 'The line is rejected.')
      }
    >
      <LineChoice lines={payout.bankLines} payout={payout} />
      <NoteField isOptional />
    </ActionDialog>
  );
}

function Unmatch(payout: Payout): ReactNode {
  return (
    <ActionDialog
      label="Unmatch"
      openTo="finance"
      title="Remove this match?"
      about={`${aboutOf(payout)} The rules of matching will decide again.`}
      act={async ({ note }) => {
        await admin(route`payouts/${payout.id}/match`, { method: 'DELETE', json: { note } });
        return 'The match is removed.';
      }}
    >
      <NoteField isOptional />
    </ActionDialog>
  );
}

export function MatchActions(payout: Payout): ReactNode {
  const { bankMatch, matchedBy, bankLines } = payout;
  if (matchedBy === 'operator') return <Unmatch {...payout} />;
  return (
    <>
      {bankMatch !== 'matched' && bankMatch !== 'not_expected' && <Settle {...payout} />}{' '}
      {bankLines.length > 0 && <Reject {...payout} />}
    </>
  );
}
