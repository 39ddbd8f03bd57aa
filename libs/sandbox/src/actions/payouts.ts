import { DAY, startOfDay } from '../calendar.js';
import type { Payout, PayoutStatus } from '../model.js';
import type { AccountState } from '../state.js';
import { requireStatus } from './preconditions.js';

export type LaterPayoutStatus = Exclude<PayoutStatus, 'pending'>;

const REACHED_FROM: Record<LaterPayoutStatus, PayoutStatus[]> = {
  in_transit: ['pending'],
  paid: ['pending', 'in_transit'],
  failed: ['pending', 'in_transit', 'paid'],
  canceled: ['pending'],
};

export function createPayout(state: AccountState, amount: number): Payout {
  const payout = state.add<Payout>({
    kind: 'payout',
    id: state.ids.next('po'),
    created: state.now,
    amount,
    status: 'pending',
    arrivesAt: startOfDay(state.now) + 2 * DAY,
  });
  state.emit('payout.created', payout);
  return payout;
}

export function setPayoutStatus(
  state: AccountState,
  payout: Payout,
  status: LaterPayoutStatus,
): void {
  requireStatus(payout, ...REACHED_FROM[status]);
  state.change('payout.updated', payout, () => {
    payout.status = status;
  });
  if (status !== 'in_transit') state.emit(`payout.${status}`, payout);
}
