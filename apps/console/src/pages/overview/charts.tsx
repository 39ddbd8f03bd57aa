import type { ReactNode } from 'react';
import { count, duration } from '../../format.js';
import { Loaded } from '../../parts/layout.js';
import { useRead } from '../../queries.js';
import type { Activity } from '../../replies.js';
import { Chart, type Series } from './chart.js';

function counts(
  name: string,
  tone: string,
  of: 'received' | 'duplicates' | 'failed' | 'refused',
): Series {
  return {
    name,
    tone,
    valueOf: (bucket) => bucket[of],
    overall: (buckets) => buckets.reduce((sum, bucket) => sum + bucket[of], 0),
  };
}

function lag(
  name: string,
  tone: string,
  of: 'deliveryLag' | 'applyLag',
  weight: 'received' | 'processed',
): Series {
  return {
    name,
    tone,
    valueOf: (bucket) => bucket[of]?.meanSeconds ?? null,
    overall(buckets) {
      const measured = buckets.filter((bucket) => bucket[of]);
      const events = measured.reduce((sum, bucket) => sum + bucket[weight], 0);
      return events
        ? measured.reduce((sum, bucket) => sum + bucket[of]!.meanSeconds * bucket[weight], 0) /
            events
        : null;
    },
  };
}

const EVENTS = [counts('New', 'accent', 'received'), counts('Duplicates', 'plain', 'duplicates')];
const LAGS = [
  lag('Stripe to us', 'info', 'deliveryLag', 'received'),
  lag('To applied', 'accent', 'applyLag', 'processed'),
];
const FAILURES = [counts('Failed attempts', 'bad', 'failed'), counts('Refused', 'warn', 'refused')];

export function Charts({ range }: { range: string }): ReactNode {
  return (
    <Loaded query={useRead<Activity>('activity', { range })}>
      {(activity) => (
        <div className="columns three">
          <Chart title="Events" activity={activity} series={EVENTS} kind="counts" format={count} />
          <Chart
            title="Mean lag"
            activity={activity}
            series={LAGS}
            kind="seconds"
            format={duration}
          />
          <Chart
            title="Failures"
            activity={activity}
            series={FAILURES}
            kind="counts"
            format={count}
          />
        </div>
      )}
    </Loaded>
  );
}
