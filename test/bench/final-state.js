import { sendEach } from './client.js';
import { getRequest, KEYS, lookupRequest } from './requests.js';

export const subscriptionStatusOf = ({ hasPaid }) => (hasPaid ? 'active' : 'past_due');

async function countUntold(database, members) {
  const untold = async (type, field, ids, isRight = 'true') => {
    const [{ told }] = await database.query(
      `SELECT count(DISTINCT data ->> $2) AS told FROM ledgerhook.outbox_events
       WHERE type = $1 AND data ->> $2 = ANY($3) AND ${isRight}`,
      [type, field, ids],
    );
    return ids.length - Number(told);
  };
  const idsOf = (kind, hasPaid) =>
    members.filter((member) => member.hasPaid === hasPaid).map((member) => member[kind]);
  const untoldStatus = (hasPaid) =>
    untold(
      'subscription.changed',
      'id',
      idsOf('subscription', hasPaid),
      `data #>> '{after,status}' = '${subscriptionStatusOf({ hasPaid })}'`,
    );
  return {
    'paid invoices with no message': await untold('invoice.paid', 'id', idsOf('invoice', true)),
    'failed invoices with no message': await untold(
      'invoice.payment_failed',
      'id',
      idsOf('invoice', false),
    ),
    'subscriptions with no message': (await untoldStatus(true)) + (await untoldStatus(false)),
    'customers with no message': await untold(
      'entitlements.changed',
      'customer',
      members.map(({ customer }) => customer),
      `data #>> '{features,sso,allowed}' = 'true'`,
    ),
  };
}

/** Throws unless every object, answer, balance and message of Ledgerhook's is right. */
export async function checkFinalState(port, database, members, deadEvents) {
  const countWrong = async (requestFor, isRight) => {
    let wrong = 0;
    await sendEach(port, members.map(requestFor), (body, index) => {
      if (!isRight(JSON.parse(body), members[index])) wrong++;
    });
    return wrong;
  };
  const countWrongStatus = (kind, statusOf) =>
    countWrong(
      (member) => getRequest(`/v1/admin/objects/${member[kind]}`, KEYS.ADMIN_API_KEY),
      ({ status }, member) => status === statusOf(member),
    );

  const wrongSubscriptions = await countWrongStatus('subscription', subscriptionStatusOf);
  const faults = Object.entries({
    subscriptions: wrongSubscriptions,
    invoices: await countWrongStatus('invoice', ({ hasPaid }) => (hasPaid ? 'paid' : 'open')),
    'dead events': deadEvents,
    lookups: await countWrong(
      ({ customer }) => lookupRequest(customer),
      ({ allowed, reason }, { hasPaid }) =>
        allowed && reason === (hasPaid ? 'subscribed' : 'grace'),
    ),
    balances: await countWrong(
      ({ customer }) => getRequest(`/v1/customers/${customer}/credits/api_calls`, KEYS.APP_API_KEY),
      ({ balance }, { credits }) => balance === credits,
    ),
    ...(await countUntold(database, members)),
  }).flatMap(([what, count]) => (count === 0 ? [] : `${what}: ${count}`));
  if (faults.length > 0) throw new Error(`Ledgerhook ended wrong (${faults.join(', ')})`);
  return { wrongSubscriptions };
}
