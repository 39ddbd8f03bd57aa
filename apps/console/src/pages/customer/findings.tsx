import type { ReactNode } from 'react';
import { Card } from '../../parts/layout.js';
import { ReplayEvent } from '../../parts/replay.js';
import { Id, toneOf } from '../../parts/values.js';
import type { Dossier } from '../../replies.js';
import { ExtendGrace, Grant, Lift, LinkIds, Sync } from './overrides.js';

type Finding = Dossier['findings'][number];

function Remedy({
  finding: { kind, remedy, subject, severity },
  dossier,
}: {
  finding: Finding;
  dossier: Dossier;
}): ReactNode {
  const style = severity === 'problem' ? 'primary' : undefined;
  switch (remedy) {
    case 'replay':
      return <ReplayEvent id={subject} style={style} />;
    case 'lift':
      return <Lift id={subject} />;
    case 'sync':
      return <Sync dossier={dossier} style={style} />;
    case 'link':
      return (
        <LinkIds
          dossier={dossier}
          purchase={kind === 'no_owner' ? subject : undefined}
          style={style}
        />
      );
    case 'grant':
      return <Grant dossier={dossier} />;
    case 'extend':
      return <ExtendGrace dossier={dossier} subscription={subject} />;
    case null:
      return null;
  }
}

export function Findings({ dossier }: { dossier: Dossier }): ReactNode {
  const { id, findings } = dossier;
  return (
    <Card title="Why">
      <ul className="notices">
        {findings.map((finding) => (
          <li key={`${finding.kind} ${finding.subject} ${finding.message}`}>
            <i
              className={`dot ${toneOf(finding.severity)}`}
              role="img"
              aria-label={finding.severity}
            />
            <div>
              <p>{finding.message}</p>
              {finding.subject !== id && <Id of={finding.subject} />}
            </div>
            <Remedy finding={finding} dossier={dossier} />
          </li>
        ))}
        {findings.length === 0 && (
          <li>
            <i className="dot good" />
            <div>
              <p>Nothing is amiss.</p>
              <p className="muted">
                If they still cannot get in, check that your application asks for this id, and that
                its messages arrive.
              </p>
            </div>
          </li>
        )}
      </ul>
    </Card>
  );
}
