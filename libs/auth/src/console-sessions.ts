import { createHmac, randomBytes } from 'node:crypto';
import { Injectable, UnauthorizedException } from '@nestjs/common';
import { parse } from 'cookie';
import type { FastifyRequest } from 'fastify';
import { Column, Entity, In, LessThan, LessThanOrEqual, MoreThan, PrimaryColumn } from 'typeorm';
import { Clock, Database, HOUR_SECONDS, type Transaction } from '@ledgerhook/platform';
import { Settings, type OperatorKey } from '@ledgerhook/settings';

export const SESSION_COOKIE = 'ledgerhook_session';
export const SESSION_SECONDS = 12 * HOUR_SECONDS;

/**
 * Every request needs both halves. Another site can make the browser send the cookie, and another
 * port of this host is sent it too, but neither can read the token; no script can read the cookie.
 */
export interface Session {
  cookie: string;
  csrfToken: string;
}

export function sessionIn({ headers }: FastifyRequest): Session | null {
  const cookie = parse(headers.cookie ?? '')[SESSION_COOKIE];
  return cookie ? { cookie, csrfToken: String(headers['x-csrf-token']) } : null;
}

// Only this hash is stored. So removing a key ends its sessions, and a copy of the table opens none.
function proofOf({ cookie, csrfToken }: Session, key: string): string {
  return createHmac('sha256', key).update(`${cookie} ${csrfToken}`).digest('base64url');
}

@Entity('console_sessions')
export class StoredSession {
  @PrimaryColumn('text') proof!: string;
  @Column('timestamptz') expiresAt!: Date;
}

const NEVER = new Date('9999-01-01');

/** For the sandbox, where moving the clock must not sign anyone out. */
export async function prolongSessions(database: Database): Promise<void> {
  await database
    .repository(StoredSession)
    .update({ expiresAt: LessThan(NEVER) }, { expiresAt: NEVER });
}

@Injectable()
export class ConsoleSessions {
  constructor(
    private readonly database: Database,
    private readonly settings: Settings,
    private readonly clock: Clock,
  ) {}

  async open(tx: Transaction, key: string): Promise<Session> {
    const secret = (): string => randomBytes(32).toString('base64url');
    const session = { cookie: secret(), csrfToken: secret() };
    await tx.repository(StoredSession).delete({ expiresAt: LessThanOrEqual(this.clock.now()) });
    await tx.repository(StoredSession).insert({
      proof: proofOf(session, key),
      expiresAt: new Date(this.clock.nowMs() + SESSION_SECONDS * 1000),
    });
    return session;
  }

  async holderOf(session: Session): Promise<OperatorKey> {
    const proofs = this.proofsOf(session);
    const row = await this.database.repository(StoredSession).findOneBy({
      proof: In(proofs),
      expiresAt: MoreThan(this.clock.now()),
    });
    if (!row) throw new UnauthorizedException('Sign in again.');
    return this.settings.operatorKeys[proofs.indexOf(row.proof)]!;
  }

  async close(tx: Transaction, session: Session): Promise<void> {
    await tx.repository(StoredSession).delete({ proof: In(this.proofsOf(session)) });
  }

  private proofsOf(session: Session): string[] {
    return this.settings.operatorKeys.map(({ key }) => proofOf(session, key));
  }
}
