import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { signOut } from '../api.js';
import { count, sentence } from '../format.js';
import icon from '../icon.svg';
import { ActionButton } from '../parts/actions.js';
import { forgetSession, useInstallation, useRead } from '../queries.js';
import type { CurrentOperator, Status } from '../replies.js';
import { applyTheme, storedTheme, THEMES, type Theme } from './theme.js';

const SECTIONS: {
  path: string;
  also?: string;
  name: string;
  waiting?: (status: Status) => number;
}[] = [
  { path: '/', name: 'Overview', waiting: ({ alerts }) => alerts.open },
  { path: '/customers', also: '/customer', name: 'Customers' },
  { path: '/events', also: '/event', name: 'Events' },
  { path: '/messages', name: 'Messages' },
  {
    path: '/dead-letters',
    name: 'Dead letters',
    waiting: ({ inbox, outbox }) => inbox.dead + outbox.dead,
  },
  {
    path: '/reconciliation',
    also: '/run',
    name: 'Reconciliation',
    waiting: ({ differences }) => differences.open,
  },
  { path: '/payouts', name: 'Payouts' },
  { path: '/month', also: '/month/rows', name: 'Month' },
  { path: '/import', name: 'Import' },
  { path: '/policy', name: 'Policy' },
  { path: '/audit', name: 'Audit log' },
];

export function Sidebar({ operator, role }: CurrentOperator): ReactNode {
  const [here] = useLocation();
  const { data: status } = useRead<Status>('status');
  const sections: typeof SECTIONS = useInstallation().data?.isSandbox
    ? [{ path: '/sandbox', name: 'Sandbox' }, ...SECTIONS]
    : SECTIONS;
  return (
    <aside className="sidebar">
      <div className="brand">
        <img src={icon} alt="" /> Ledgerhook
      </div>
      <nav aria-label="Sections">
        {sections.map(({ path, also, name, waiting }) => {
          const open = (status && waiting?.(status)) ?? 0;
          return (
            <Link
              key={path}
              href={path}
              aria-current={here === path || here === also ? 'page' : undefined}
            >
              {name}
              {open > 0 && <span className="tally">{count(open)}</span>}
            </Link>
          );
        })}
      </nav>
      <footer>
        <select
          aria-label="Theme"
          defaultValue={storedTheme()}
          onChange={({ target }) => applyTheme(target.value as Theme)}
        >
          {THEMES.map((theme) => (
            <option key={theme} value={theme}>
              {sentence(theme)} theme
            </option>
          ))}
        </select>
        <div className="row spread">
          <span className="muted clipped">
            {operator}
            {operator !== role && <div>{role}</div>}
          </span>
          <ActionButton
            label="Sign out"
            openTo="viewer"
            act={() => signOut().then(forgetSession)}
          />
        </div>
      </footer>
    </aside>
  );
}
