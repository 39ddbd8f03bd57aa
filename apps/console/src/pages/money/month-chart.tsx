import type { ReactNode } from 'react';
import { money, shortDay } from '../../format.js';
import type { Month } from '../../replies.js';

/** Stripe's balance at the end of each day, or each day's gross if the balance is not known. */
export function MonthChart({
  currency,
  days: all,
  today,
}: Month['currencies'][number] & { today: string }): ReactNode {
  const title = all[0]!.balance === null ? 'Gross on each day' : 'Balance at the end of each day';
  const days = all.map(({ day, balance, gross }) => ({
    day,
    value: day > today ? 0 : (balance ?? gross),
  }));
  const values = days.map(({ value }) => value);
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const percent = (length: number): string => `${(length / (high - low || 1)) * 100}%`;
  return (
    <div className="month-chart">
      <p className="plot-times muted">{title}</p>
      <div
        className="plot"
        role="img"
        aria-label={`${title}, between ${money(low, currency)} and ${money(high, currency)}`}
      >
        {[...new Set([low, 0, high])].map((tick) => (
          <div key={tick} className="gridline" style={{ bottom: percent(tick - low) }}>
            <span>{money(tick, currency)}</span>
          </div>
        ))}
        {days.map(({ day, value }) => (
          <div
            key={day}
            className="bucket"
            title={day > today ? undefined : `${day}: ${money(value, currency)}`}
          >
            <i
              className={value < 0 ? 'bad' : 'info'}
              style={{
                bottom: percent(Math.min(value, 0) - low),
                height: percent(Math.abs(value)),
              }}
            />
          </div>
        ))}
      </div>
      <div className="row spread muted plot-times">
        {[days[0]!, days[days.length >> 1]!, days.at(-1)!].map(({ day }) => (
          <span key={day}>{shortDay(Date.parse(day))}</span>
        ))}
      </div>
    </div>
  );
}
