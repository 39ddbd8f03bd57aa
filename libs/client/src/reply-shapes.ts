// These check just enough to tell a reply of Ledgerhook from one of a proxy or another server.
import type { CustomerSummary, PlanCatalog, Trial } from './plan-replies.js';
import type {
  Changes,
  Check,
  CheckoutReply,
  ServiceAnswer,
  ServiceAnswers,
  ServiceEntitlements,
} from './replies.js';

export function fieldsOf(value: unknown): Record<string, unknown> {
  return typeof value === 'object' && value !== null ? (value as Record<string, unknown>) : {};
}

export function isAnswerTo({ customer, feature }: Check, body: unknown): body is ServiceAnswer {
  const fields = fieldsOf(body);
  return (
    typeof fields.allowed === 'boolean' &&
    fields.customer === customer &&
    fields.feature === feature
  );
}

export function answersAll(checks: Check[], body: unknown): body is ServiceAnswers {
  const { data } = fieldsOf(body);
  return Array.isArray(data) && checks.every((check, index) => isAnswerTo(check, data[index]));
}

export function isEntitlementsOf(customer: string, body: unknown): body is ServiceEntitlements {
  const fields = fieldsOf(body);
  return fields.customer === customer && !!fields.features && Array.isArray(fields.windows);
}

export function hasState(body: unknown): body is CheckoutReply {
  return typeof fieldsOf(body).state === 'string';
}

export function isSummaryOf(customer: string, body: unknown): body is CustomerSummary {
  const fields = fieldsOf(body);
  return fields.customer === customer && Array.isArray(fields.plans);
}

export function isCatalog(body: unknown): body is PlanCatalog {
  const { data } = fieldsOf(body);
  return Array.isArray(data) && data.every((entry) => typeof fieldsOf(entry).plan === 'string');
}

export function isTrial(body: unknown): body is Trial {
  const { plan, endsAt } = fieldsOf(body);
  return typeof plan === 'string' && typeof endsAt === 'string';
}

export function isChanges(body: unknown): body is Changes {
  const { cursor, customers } = fieldsOf(body);
  return typeof cursor === 'string' && Array.isArray(customers);
}
