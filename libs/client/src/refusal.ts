import type { LedgerhookClient } from './client.js';
import type { Answer } from './replies.js';

export type CustomerId = string | null | undefined;

export interface Requirement<Request = unknown> {
  feature: string;
  /** The total wanted, or a function that finds it for a request. */
  quantity?: number | ((request: Request) => number | Promise<number>);
}

/** The body of a guard's reply, in the shape of NestJS's own errors. */
export interface Refusal {
  statusCode: 403 | 503;
  error: 'Forbidden' | 'Service Unavailable';
  message: string;
  reason: Answer['reason'] | 'no_customer';
  feature?: string;
  limit?: number | null;
}

/** What the replies of Express and Fastify have in common. */
export interface JsonReply {
  status(code: number): { send(body: object): unknown };
}

const FORBIDDEN = { statusCode: 403, error: 'Forbidden' } as const;
const NO_CUSTOMER: Refusal = {
  ...FORBIDDEN,
  message: 'This request belongs to no customer.',
  reason: 'no_customer',
};
const UNREACHABLE: Refusal = {
  statusCode: 503,
  error: 'Service Unavailable',
  message: 'Access cannot be checked just now. Try again shortly.',
  reason: 'unreachable',
};

/** Decides for every kind of guard. Null lets the request through. */
export async function refusalOf<Request>(
  client: Pick<LedgerhookClient, 'check'>,
  customer: CustomerId,
  requirements: Requirement<Request>[],
  request: Request,
): Promise<Refusal | null> {
  if (!customer) return NO_CUSTOMER;
  try {
    const answers = await Promise.all(
      requirements.map(async ({ feature, quantity }) => {
        // A function that finds no quantity is an error, and must not pass for a plain check.
        const wanted =
          typeof quantity === 'function' ? ((await quantity(request)) ?? NaN) : quantity;
        return client.check(customer, feature, wanted);
      }),
    );
    const no = answers.find((answer) => !answer.allowed);
    if (!no) return null;
    const { feature, reason, limit } = no;
    return { ...FORBIDDEN, message: `No access to ${feature}: ${reason}.`, reason, feature, limit };
  } catch (error) {
    // By name, since the client may be of the other package, as the test kit's is.
    if ((error as Error | undefined)?.name === 'ServiceUnreachable') return UNREACHABLE;
    throw error;
  }
}
