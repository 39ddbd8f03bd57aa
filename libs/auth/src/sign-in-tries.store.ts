import type { Database, Transaction } from '@ledgerhook/platform';
import { Column, Entity, LessThanOrEqual, PrimaryColumn } from 'typeorm';

@Entity('sign_in_tries')
export class SignInTries {
  @PrimaryColumn('text') address!: string;
  @Column('integer') tries!: number;
  @Column('timestamptz') firstAt!: Date;
}

/** Gives the tries from this address, this one included. A count that began before `since` is dropped. */
export async function countTry(
  database: Database,
  address: string,
  since: Date,
  now: Date,
): Promise<number> {
  await database.repository(SignInTries).delete({ firstAt: LessThanOrEqual(since) });
  const [row] = await database.query<SignInTries>(
    `INSERT INTO ledgerhook.sign_in_tries VALUES ($1, 1, $2)
     ON CONFLICT (address) DO UPDATE SET tries = sign_in_tries.tries + 1 RETURNING tries`,
    [address, now],
  );
  return row!.tries;
}

/** Subtracts one try. Resetting the count would also help a guesser who is behind the same proxy. */
export async function forgetTry(tx: Transaction, address: string): Promise<void> {
  await tx.repository(SignInTries).decrement({ address }, 'tries', 1);
}
