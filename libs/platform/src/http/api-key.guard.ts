import {
  createParamDecorator,
  ForbiddenException,
  Injectable,
  UnauthorizedException,
  type CanActivate,
  type ExecutionContext,
} from '@nestjs/common';
import { Reflector } from '@nestjs/core';
import type { FastifyRequest } from 'fastify';
import { ApiKeys } from './api-keys.js';
import { ConsoleSessions, sessionIn, type Session } from './console-sessions.js';

/** Who may call a controller besides the holder of an admin key. Without it, nobody may. */
export const OpenTo = Reflector.createDecorator<'anyone' | 'application'>();

type Request = FastifyRequest & { operator?: string };

/** The name of whoever makes the request, for the audit log. */
export const Operator = createParamDecorator(
  (_: unknown, context: ExecutionContext): string =>
    context.switchToHttp().getRequest<Request>().operator!,
);

@Injectable()
export class ApiKeyGuard implements CanActivate {
  constructor(
    private readonly keys: ApiKeys,
    private readonly sessions: ConsoleSessions,
    private readonly reflector: Reflector,
  ) {}

  canActivate(context: ExecutionContext): boolean | Promise<boolean> {
    const audience = this.reflector.get(OpenTo, context.getClass());
    if (audience === 'anyone') return true;

    const request = context.switchToHttp().getRequest<Request>();
    const { authorization } = request.headers;
    const session = authorization === undefined && sessionIn(request);
    if (session) return this.admit(request, session);

    const caller = this.keys.holderOf(/^Bearer +(\S+)$/i.exec(authorization ?? '')?.[1] ?? '');
    if (!caller) {
      throw new UnauthorizedException('Send a valid API key as "Authorization: Bearer KEY".');
    }
    if (caller.role !== 'admin' && audience !== 'application') {
      throw new ForbiddenException('This route needs the admin key.');
    }
    request.operator = caller.operator;
    return true;
  }

  private async admit(request: Request, session: Session): Promise<boolean> {
    request.operator = await this.sessions.operatorOf(session);
    return true;
  }
}
