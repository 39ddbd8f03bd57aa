import { setTimeout } from 'node:timers/promises';
import {
  Body,
  Controller,
  Delete,
  ForbiddenException,
  Get,
  HttpCode,
  HttpException,
  Post,
  Req,
  Res,
  UnauthorizedException,
} from '@nestjs/common';
import { ApiExcludeController } from '@nestjs/swagger';
import { ApiKeys } from './api-keys.js';
import { TextField, validInput, Clock, Database, Log } from '@ledgerhook/platform';
import type { OperatorRole } from '@ledgerhook/settings';
import { ConsoleSessions, SESSION_COOKIE, SESSION_SECONDS, sessionIn } from './console-sessions.js';
import { OpenTo, Operator, RoleOfCaller } from './api-key.guard.js';
import { serialize } from 'cookie';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { audit } from './audit-log.js';
import { countTry, forgetTry } from './sign-in-tries.store.js';

const FAILURES_MAX = 10;
const WINDOW_MINUTES = 5;
const SLOWED_TRY_MS = 500;

class SignIn {
  @TextField({ maxLength: 1000 }) key!: string;
}

export interface CurrentOperator {
  operator: string;
  role: OperatorRole;
}

export interface SignedIn extends CurrentOperator {
  csrfToken: string;
}

function setCookie(reply: FastifyReply, value: string, maxAge: number): void {
  // Behind a proxy that ends TLS, only the browser knows the scheme.
  const secure = reply.request.headers.origin?.startsWith('https:');
  const options = { httpOnly: true, sameSite: 'strict', path: '/', secure, maxAge } as const;
  reply.header('set-cookie', serialize(SESSION_COOKIE, value, options));
}

@ApiExcludeController()
@OpenTo('anyone')
@Controller('console/session')
export class SignInController {
  constructor(
    private readonly keys: ApiKeys,
    private readonly sessions: ConsoleSessions,
    private readonly database: Database,
    private readonly clock: Clock,
    private readonly log: Log,
  ) {}

  @Post()
  async signIn(
    @Body(validInput) { key }: SignIn,
    @Req() { headers, ip: address }: FastifyRequest,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<SignedIn> {
    // Another site cannot send this type without our permission, so it cannot use up an operator's tries.
    if (!headers['content-type']?.startsWith('application/json')) {
      throw new ForbiddenException('Send the key as application/json.');
    }
    const now = this.clock.now();
    // Counted before the key is looked at, or tries that come together would all pass.
    const since = new Date(now.getTime() - WINDOW_MINUTES * 60_000);
    const isSlowed = (await countTry(this.database, address, since, now)) > FAILURES_MAX;
    // Behind a proxy all operators share one address, so a right key is never refused. It waits
    // like a wrong one, or a guesser could move on as soon as no quick answer came.
    if (isSlowed) await setTimeout(SLOWED_TRY_MS);
    const caller = this.keys.holderOf(key.trim());
    if (!caller || caller.role === 'application') {
      this.log.warnSparingly('A sign-in to the console failed', { address });
      const wrongKey = 'That is not an operator’s key of this service.';
      throw isSlowed
        ? new HttpException(`${wrongKey} Too many tries from this address have failed.`, 429)
        : new UnauthorizedException(wrongKey);
    }
    const { operator, role } = caller;
    const { cookie, csrfToken } = await this.database.transaction(async (tx) => {
      await forgetTry(tx, address);
      await audit(tx, operator, { action: 'sign_in', subject: address }, now);
      return this.sessions.open(tx, caller.key);
    });
    setCookie(reply, cookie, SESSION_SECONDS);
    return { operator, role, csrfToken };
  }
}

@ApiExcludeController()
@OpenTo('viewer')
@Controller('console/session')
export class SessionController {
  constructor(
    private readonly sessions: ConsoleSessions,
    private readonly database: Database,
    private readonly clock: Clock,
  ) {}

  @Get()
  current(@Operator() operator: string, @RoleOfCaller() role: OperatorRole): CurrentOperator {
    return { operator, role };
  }

  @Delete()
  @HttpCode(204)
  async signOut(
    @Operator() operator: string,
    @Req() request: FastifyRequest,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<void> {
    const session = sessionIn(request);
    if (!session) return;
    await this.database.transaction(async (tx) => {
      await this.sessions.close(tx, session);
      await audit(tx, operator, { action: 'sign_out', subject: request.ip }, this.clock.now());
    });
    setCookie(reply, '', 0);
  }
}
